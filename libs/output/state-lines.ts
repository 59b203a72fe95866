import { isDict, isTruthy, type Value } from "../python/index.ts";
import type { Color } from "./colors.ts";
import { indentedTree } from "./nested.ts";
import { MAX_WIDTH, type Settings } from "./settings.ts";
import type { StateResult } from "./state-results.ts";
import { align, fillParagraph, shown, shownName } from "./text.ts";

const VALUE_COLUMN = 14;
const CONTINUATION = `\n${" ".repeat(VALUE_COLUMN)}`;
const WARNING_WIDTH = 80 - VALUE_COLUMN;

export function stateColor(state: StateResult): Color {
  if (state.result === false) return "red";
  if (state.result === null) return "lightYellow";
  return state.changedCount > 0 ? "cyan" : "green";
}

/** A state as a block of labelled fields. */
export function fullState(state: StateResult, settings: Settings): string {
  const { palette } = settings;
  const color = stateColor(state);
  const field = (label: string, text: string) =>
    `    ${palette.paint(color, `${label.padStart(8)}: ${text}`)}`;
  const lines = [
    palette.paint(color, "----------"),
    field("ID", state.id),
    field("Function", `${state.module}.${state.function}`),
  ];
  if (state.name !== state.id) lines.push(field("Name", state.name));
  lines.push(field("Result", shownName(state.result)), field("Comment", commentOf(state)));
  const timing = timingOf(state, settings);
  if (timing) lines.push(field("Started", timing.started), field("Duration", timing.ms && `${timing.ms} ms`));
  lines.push(palette.paint(color, `     Changes:   ${changesText(state.changes, settings)}`));
  const warnings = warningsOf(state);
  if (warnings !== undefined) {
    const filled = fillParagraph(warnings, WARNING_WIDTH).join(CONTINUATION).trimStart();
    lines.push(`   ${palette.paint("lightRed", ` Warnings: ${filled}`)}`);
  }
  return lines.join("\n");
}

/** A state on one line. */
export function terseState(state: StateResult, settings: Settings): string {
  const { palette } = settings;
  const color = stateColor(state);
  const outcome = outcomeWord(state);
  const tabular = settings.raw("state_tabular");
  if (typeof tabular === "string") {
    const values = [
      palette.code(color),
      state.name,
      state.module,
      state.function,
      outcome,
      palette.code("end"),
    ];
    return fillTemplate(tabular, values, state, settings);
  }
  const timing = timingOf(state, settings);
  const warnings = warningsOf(state);
  const warning = warnings === undefined ? "" : palette.paint("lightRed", `Warnings:\n${warnings}`);
  if (settings.flag("state_tabular", false)) {
    const when = timing ? `${timing.started} [${timing.ms.padStart(7)} ms] ` : "";
    const what = `${state.module.padStart(10)}.${state.function.padEnd(10)} ${outcome.padEnd(7)}`;
    return (warning && `${warning}\n`) + palette.paint(color, `${when}${what}   Name: ${state.name}`);
  }
  const when = timing ? ` - Started: ${timing.started} - Duration: ${timing.ms} ms` : "";
  const what = ` Name: ${state.name} - Function: ${state.module}.${state.function} - Result: ${outcome}`;
  return `${warning} ${palette.paint(color, what + when)}`;
}

function outcomeWord(state: StateResult): string {
  if (state.result === false) return "Failed";
  if (state.result === null) return "Differs";
  return state.changedCount > 0 ? "Changed" : "Clean";
}

/** Python's `str.format`, as far as `state_tabular` needs it. */
function fillTemplate(template: string, values: string[], state: StateResult, settings: Settings): string {
  return template.replace(/\{\{|\}\}|\{([^{}]*)\}/g, (text, inner?: string) => {
    if (inner === undefined) return text.charAt(0);
    const [, index, key, side, width = "0"] =
      /^(?:([0-5])|6\[(\w+)\])(?:!s)?(?::([<>^])?(\d*))?$/.exec(inner) ?? [];
    const value =
      key === undefined
        ? values[Number(index)]
        : shown(state.fields.has(key) ? (state.fields.get(key) ?? null) : "");
    if (value === undefined || Number(width) > MAX_WIDTH) {
      settings.refuse("state_tabular", "a format with fields such as {1}, {2:>10} and {6[comment]}");
    }
    return align(value, Number(width), side === ">" ? "right" : side === "^" ? "centerLeft" : "left");
  });
}

function timingOf({ fields }: StateResult, settings: Settings): { started: string; ms: string } | undefined {
  const started = fields.get("start_time");
  if (started === undefined || !settings.flag("state_output_profile", true)) return undefined;
  const duration = fields.get("duration");
  return { started: shownName(started), ms: duration === undefined ? "" : shownName(duration) };
}

function warningsOf({ fields }: StateResult): string | undefined {
  const warnings = fields.get("warnings");
  if (warnings === undefined) return undefined;
  return Array.isArray(warnings) ? warnings.map(shown).join("\n") : shown(warnings);
}

function commentOf({ fields }: StateResult): string {
  const written = fields.get("comment");
  const comment = written === undefined ? "" : shown(written).trim().split("\n").join(CONTINUATION);
  const data = fields.get("data");
  if (data === undefined) return comment;
  if (isDict(data))
    return comment + Array.from(data, ([key, item]) => `\n\t\t${shownName(key)}: ${shown(item)}`).join("");
  return [comment, ...(Array.isArray(data) ? data : [data]).map(shown)].join(" ");
}

function changesText(changes: Value, settings: Settings): string {
  if (!isTruthy(changes)) return "";
  if (!isDict(changes)) return `Invalid Changes data: ${shown(changes)}`;
  return `\n${indentedTree(changes, VALUE_COLUMN, settings).trimEnd()}`;
}
