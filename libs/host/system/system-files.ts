import { readdirSync, readFileSync } from "node:fs";

/** The trimmed text of a small file under /proc, /sys or /etc; `""` when this host doesn't offer it. */
export function readSystemFile(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return "";
  }
}

export function listSystemFolder(path: string): string[] {
  try {
    return readdirSync(path).sort();
  } catch {
    return [];
  }
}

/** The words of each line that has some. */
export function wordsByLine(text: string): string[][] {
  return text
    .split("\n")
    .filter((line) => line.trim() !== "")
    .map((line) => line.trim().split(/\s+/));
}

/** The `name: value` lines of such files as /proc/meminfo. */
export function labelledLines(text: string): [string, string][] {
  return Array.from(text.matchAll(/^([^:\n]+):(.*)$/gm), ([, name = "", value = ""]) => [
    name.trim(),
    value.trim(),
  ]);
}
