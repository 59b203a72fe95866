import {
  type Dict,
  isDict,
  isNumeric,
  isTruthy,
  pythonStr,
  toNumber,
  type Value,
} from "../../../libs/python/index.ts";
import { insertion, type RowOf, type Statement } from "../database/bulk.ts";
import { cut, jsonCopy } from "../database/clean.ts";
import type { TakenReturn } from "./job-rows.ts";

const KEY_COLUMNS = { jid: "text", minion: "text", published_at: "time" } as const;

const STATE_RUN_COLUMNS = {
  ...KEY_COLUMNS,
  states: "integer",
  changed: "integer",
  would_change: "integer",
  failed: "integer",
} as const;

const STATE_COLUMNS = {
  ...KEY_COLUMNS,
  position: "integer",
  sls: "text",
  state_id: "text",
  label: "text",
  fun: "text",
  name: "text",
  result: "boolean",
  changed: "boolean",
  duration_ms: "float8",
  comment: "text",
  changes: "jsonb",
} as const;
type StateRow = RowOf<typeof STATE_COLUMNS>;

const MAX_STATE_ROWS_PER_RETURN = 50_000;
const MAX_NAME_CHARACTERS = 1024;
const MAX_COMMENT_CHARACTERS = 16_384;
const TAG_SEPARATOR = "_|-";
/** Their names are paths, packages, services and accounts. Another's may be a command or a URL with a token. */
const PLAINLY_NAMED = new Set(["file", "pkg", "service", "user", "group", "sysctl"]);

/** A row for each state in the returns, and one for each return that has any. */
export function* stateStatements(returns: readonly TakenReturn[]): Generator<Statement> {
  const runs: RowOf<typeof STATE_RUN_COLUMNS>[] = [];
  const rows: StateRow[] = [];
  for (const { job, minion, result } of returns) {
    if (!job.fun.includes("state.")) continue;
    const states = stateReturnsIn(job.fun.split(","), result.value).flatMap(readStates);
    if (states.length === 0) continue;
    const key = { jid: job.jid, minion, published_at: job.publishedAt };
    runs.push({
      states: states.length,
      changed: states.filter(({ result, changed }) => result && changed).length,
      would_change: states.filter(({ result }) => result === undefined).length,
      failed: states.filter(({ result }) => result === false).length,
      ...key,
    });
    for (const [at, state] of states.slice(0, MAX_STATE_ROWS_PER_RETURN).entries())
      rows.push(Object.assign(state, key, { position: at + 1 }));
  }
  yield insertion("state_results", STATE_COLUMNS, rows);
  yield insertion("state_runs", STATE_RUN_COLUMNS, runs);
}

/** A compound command's return is keyed by function. */
function stateReturnsIn(functions: readonly string[], value: Value): Dict[] {
  return [...new Set(functions)]
    .filter((fun) => fun.startsWith("state."))
    .map((fun) => (functions.length > 1 && isDict(value) ? value.get(fun) : value))
    .filter(isDict);
}

/** In the order in which they ran. What isn't a state's result is passed over. */
function readStates(returned: Dict): StateRow[] {
  const found: { order: number; row: StateRow }[] = [];
  for (const [tag, fields] of returned) {
    if (typeof tag !== "string" || !isDict(fields) || !fields.has("result")) continue;
    const parts = tag.split(TAG_SEPARATOR);
    if (parts.length >= 4)
      found.push({ order: numberIn(fields, "__run_num__") ?? 0, row: stateRow(parts, fields) });
  }
  return found.sort((a, b) => a.order - b.order).map(({ row }) => row);
}

function stateRow([module = "", taggedId = "", ...rest]: string[], fields: Dict): StateRow {
  const taggedName = rest.slice(0, -1).join(TAG_SEPARATOR);
  const id = textIn(fields, "__id__", MAX_NAME_CHARACTERS) ?? cut(taggedId, MAX_NAME_CHARACTERS);
  const name = textIn(fields, "name", MAX_NAME_CHARACTERS) ?? cut(taggedName, MAX_NAME_CHARACTERS);
  const idIsName = id === name || taggedId === taggedName;
  const result = fields.get("result");
  const changes = fields.get("changes") ?? null;
  return {
    sls: textIn(fields, "__sls__", MAX_NAME_CHARACTERS),
    state_id: id,
    label: idIsName && !PLAINLY_NAMED.has(module) ? undefined : id,
    fun: cut(`${module}.${rest.at(-1)}`, MAX_NAME_CHARACTERS),
    name,
    result: result === null ? undefined : isTruthy(result),
    changed: isTruthy(changes),
    duration_ms: numberIn(fields, "duration"),
    comment: textIn(fields, "comment", MAX_COMMENT_CHARACTERS),
    changes: isTruthy(changes) ? jsonCopy(changes) : undefined,
  };
}

function textIn(fields: Dict, key: string, maxCharacters: number): string | undefined {
  const value = fields.get(key) ?? null;
  if (value === null) return undefined;
  return cut(Array.isArray(value) ? value.map(pythonStr).join("\n") : pythonStr(value), maxCharacters);
}

function numberIn(fields: Dict, key: string): number | undefined {
  const value = fields.get(key);
  return isNumeric(value) && Number.isFinite(toNumber(value)) ? toNumber(value) : undefined;
}
