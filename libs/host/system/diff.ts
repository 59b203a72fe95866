import { structuredPatch } from "diff";

const DIFF_TIMEOUT_MS = 2000;

/** A unified diff as Salt shows it, or `""` for equal texts. A last line without a newline gets no marker. */
export function unifiedDiff(
  before: string,
  after: string,
  names: { from?: string; to?: string } = {},
): string {
  if (before === after) return "";
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: DIFF_TIMEOUT_MS });
  if (!patch) return "Replace text file (too many changes to show)";
  let text = `--- ${names.from ?? ""}\n+++ ${names.to ?? ""}\n`;
  for (const { oldStart, oldLines, newStart, newLines, lines } of patch.hunks) {
    text += `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n`;
    for (const [at, line] of lines.entries()) {
      if (!line.startsWith("\\")) text += lines[at + 1]?.startsWith("\\") ? line : `${line}\n`;
    }
  }
  return text;
}

function range(start: number, length: number): string {
  if (length === 1) return String(start);
  return `${length === 0 ? start - 1 : start},${length}`;
}
