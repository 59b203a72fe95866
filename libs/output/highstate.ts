import { type Dict, fromPlain, isDict, isTruthy, type Value } from "../python/index.ts";
import { prettyPrint } from "../python/value/pretty-print.ts";
import type { Color } from "./colors.ts";
import { type Settings, ShapeMismatch } from "./settings.ts";
import { fullState, stateColor, terseState } from "./state-lines.ts";
import { compressIds, readStates, type StateResult } from "./state-results.ts";
import { summaryLines } from "./state-summary.ts";
import { framedLines, shown, shownName, textOf } from "./text.ts";

export const STATE_OUTPUT_MODES = [
  "full",
  "terse",
  "mixed",
  "changes",
  "filter",
  "full_id",
  "terse_id",
  "mixed_id",
  "changes_id",
  "filter_id",
] as const;

const UNORDERED_NOTICE =
  "The State execution failed to record the order in which all states were executed. " +
  "The state return missing data is:";

export function formatHighstate(data: Value, settings: Settings): string {
  const returns = unwrap(unwrap(data, "return"), "data");
  if (Array.isArray(returns)) throw new ShapeMismatch();
  if (!isDict(returns)) return shown(returns);
  return Array.from(returns, ([host, value]) => formatHost(shownName(host), value, settings)).join("\n");
}

/** A runner wraps the returns in one of these keys. A minion that has the same name is not unwrapped. */
function unwrap(data: Value, key: string): Value {
  const inner = isDict(data) ? data.get(key) : undefined;
  const holdsHosts =
    isDict(inner) && inner.size > 0 && ![...inner.keys()].some((tag) => textOf(tag).includes("_|-"));
  return holdsHosts ? inner : data;
}

function formatHost(host: string, value: Value, settings: Settings): string {
  const { palette } = settings;
  const titled = (color: Color, lines: string[]) =>
    [`${palette.code(color)}${host}:${palette.code("end")}`, ...lines].join("\n");
  if (value === null) return titled("green", []);
  if (Array.isArray(value)) {
    const errors = value.map((error) => palette.paint("lightRed", `----------\n    ${shown(error)}`));
    return titled("lightRed", [`    ${palette.paint("lightRed", "Data failed to compile:")}`, ...errors]);
  }
  if (!isDict(value)) {
    return titled("cyan", framedLines(textOf(value), `${palette.code("green")}    `, palette.code("end")));
  }
  const states = settings.flag("state_compress_ids", false)
    ? compressIds(readStates(value))
    : readStates(value);
  const worst =
    states.find((state) => state.result === false) ?? states.find((state) => state.result === null);
  const lines = unorderedNotices(value);
  // As in Salt, the summary counts only the warnings of states that are shown in full.
  let warned = 0;
  const [mode = "", byId] = settings.choice("state_output", STATE_OUTPUT_MODES, "full").split("_");
  for (const state of states) {
    const format = chooseFormat(state, mode, settings);
    if (format) lines.push(format(byId ? { ...state, name: state.id } : state, settings));
    if (format === fullState && state.fields.has("warnings")) warned++;
  }
  return titled(worst ? stateColor(worst) : "green", [
    ...lines,
    ...summaryLines(host, states, warned, settings),
  ]);
}

function unorderedNotices(run: Dict): string[] {
  const unordered = [...run].filter(
    ([tag, fields]) => tag !== "changes" && isDict(fields) && fields.size > 0 && !fields.has("__run_num__"),
  );
  return unordered.reverse().flatMap(([, fields]) => [UNORDERED_NOTICE, prettyPrint(fields)]);
}

/** `undefined` hides the state. */
function chooseFormat(state: StateResult, mode: string, settings: Settings): typeof fullState | undefined {
  const clean = isTruthy(state.result) && state.changedCount === 0;
  if (clean && (settings.flag("state_output_diff", false) || !settings.flag("state_verbose", true)))
    return undefined;
  const terse =
    mode === "terse" ||
    (mode === "mixed" && state.result !== false) ||
    (mode === "changes" && clean) ||
    (mode === "filter" && listsResult(settings.raw("state_output_terse"), state));
  if (terse) return terseState;
  if (mode === "filter" && listsResult(settings.raw("state_output_exclude"), state)) return undefined;
  return fullState;
}

/** The setting is a list of results, or text such as `True,None`. */
function listsResult(setting: unknown, state: StateResult): boolean {
  const listed = [setting ?? []].flat().flatMap((entry) => textOf(fromPlain(entry)).split(","));
  return listed.some((result) => result.trim() === textOf(state.result));
}
