import { diffChars } from "diff";

/** What people write for an argument, and what they may mean by it. */
const SYNONYMS = new Map([
  ["user", "runas"],
  ["owner", "user"],
  ["file_mode", "mode"],
  ["mkdirs", "makedirs"],
]);

/** The known name that `written` is most like, if it is close to any. */
export function likelySpelling(written: string, known: readonly string[]): string | undefined {
  const synonym = SYNONYMS.get(written);
  if (synonym && known.includes(synonym)) return synonym;
  let best: string | undefined;
  // A wrong letter or a swapped pair is two edits.
  let maxEditLength = written.length < 4 ? 1 : 2;
  for (const name of known) {
    const edits = diffChars(written.toLowerCase(), name, { maxEditLength });
    if (!edits) continue;
    best = name;
    maxEditLength = edits.reduce((sum, edit) => sum + (edit.added || edit.removed ? edit.count : 0), 0) - 1;
    if (maxEditLength < 0) break;
  }
  return best;
}
