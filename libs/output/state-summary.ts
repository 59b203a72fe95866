import { floatText } from "../python/index.ts";
import type { Color } from "./colors.ts";
import type { Settings } from "./settings.ts";
import { numberIn, type StateResult } from "./state-results.ts";
import { fixed } from "./text.ts";

/** The counts under one minion's states. */
export function summaryLines(
  host: string,
  states: StateResult[],
  warned: number,
  settings: Settings,
): string[] {
  const { palette } = settings;
  const countOf = (result: boolean | null) =>
    sum(states, (state) => (state.result === result ? state.count : 0));
  const [passed, failed, notRun] = [countOf(true), countOf(false), countOf(null)];
  const total = sum(states, (state) => state.count);
  const changed = sum(states, (state) => state.changedCount);

  const digits = total === 0 ? 0 : String(Math.max(passed, failed, notRun, warned)).length;
  const width = "Succeeded: ".length + digits;
  const rule = "-".repeat(width);
  const row = (color: Color, label: string, count: number | string) =>
    palette.paint(color, `${label}: ${String(count).padStart(width - label.length - 2)}`);

  const notes = [
    notRun > 0 && palette.paint("lightYellow", `unchanged=${notRun}`),
    changed > 0 && palette.paint("green", `changed=${changed}`),
  ].filter(Boolean);
  const failedColor = failed > 0 ? "red" : "cyan";
  const lines = [
    palette.paint("cyan", `\nSummary for ${host}\n${rule}`),
    row("green", "Succeeded", passed + notRun) + (notes.length > 0 ? ` (${notes.join(", ")})` : ""),
    row(failedColor, "Failed", failed),
  ];
  if (settings.flag("state_output_pct", false) && total > 0) {
    const percent = (count: number) => floatText(Number(fixed((count / total) * 100, 2)));
    lines.push(
      row("green", "Success %", percent(passed + notRun)),
      row(failedColor, "Failure %", percent(failed)),
    );
  }
  if (warned > 0) lines.push(row("lightRed", "Warnings", warned));
  lines.push(palette.paint("cyan", `${rule}\nTotal states run: ${String(total).padStart(width - 7)}`));
  if (settings.flag("state_output_profile", true)) {
    const ms = runTimeMs(states);
    const [amount, unit] = ms > 999 ? [ms / 1000, "s"] : [ms, "ms"];
    lines.push(palette.paint("cyan", `Total run time: ${fixed(amount, 3).padStart(width - 5)} ${unit}`));
  }
  return lines;
}

/** Parallel states overlap, so only the longest of them counts. */
function runTimeMs(states: StateResult[]): number {
  let [serial, parallel] = [0, 0];
  for (const state of states) {
    if (state.fields.has("__parallel__")) parallel = Math.max(parallel, numberIn(state, "duration"));
    else serial += numberIn(state, "duration");
  }
  return serial + parallel;
}

function sum(states: StateResult[], amount: (state: StateResult) => number): number {
  return states.reduce((total, state) => total + amount(state), 0);
}
