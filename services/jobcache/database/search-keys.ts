import { OUTCOMES } from "../../../libs/protocol/index.ts";

/**
 * A listing's filters use indexes on a column's search key and the row's time. The key is the column's text,
 * unless that may be a joined list or is too long for an index. All such rows share one key.
 *
 * An index serves only the very expression that it was made with, so a change here needs a migration.
 */

export const SHARED_KEY = ",";

export function searchKey(column: string): string {
  return `(case when strpos("${column}", ',') > 0 or octet_length("${column}") > 256
    then '${SHARED_KEY}' else "${column}" collate "C" end)`;
}

const ifAnyHas = (outcome: string): string => `case when ${outcome} > 0 then '${outcome} ' else '' end`;

/** A job's key for its outcomes: each that some minion has, with a space after it. */
export const OUTCOMES_KEY = `((${OUTCOMES.map(ifAnyHas).join(" || ")}) collate "C")`;
