/**
 * A listing's filters use indexes on a column's search key and the row's time. The key is the column's text,
 * unless that may be a joined list or is too long for an index. All such rows share one key.
 */

export const SHARED_KEY = ",";

/** An index serves only the very expression that it was made with, so a change needs a migration. */
export function searchKey(column: string): string {
  return `(case when strpos("${column}", ',') > 0 or octet_length("${column}") > 256
    then '${SHARED_KEY}' else "${column}" collate "C" end)`;
}
