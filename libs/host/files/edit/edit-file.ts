import { ExecutionError } from "../../../execution/index.ts";
import { looksBinary, toBytes, toText } from "../../system/index.ts";
import { copyAside } from "../backup.ts";
import { appendInPlace, hasWriter } from "../in-place.ts";
import { expandHome, realPath, statOf } from "../paths.ts";
import { limitingTime } from "../patterns.ts";
import { readBounded } from "../read.ts";
import { textDiff } from "../text-diff.ts";
import { writeHostFile } from "../write.ts";

interface EditOptions {
  readonly dryRun: boolean;
  readonly backup?: string;
  /** Shows the edit the carriage returns of a CRLF file, instead of restoring them afterwards. */
  readonly rawLineEnds?: boolean;
}

export interface Edit {
  readonly before: string;
  readonly after: string;
}

/** Rewrites a text file through `transform`, which runs under the time limit for regular expressions. */
export async function editFile(
  name: string,
  options: EditOptions,
  transform: (body: string) => string,
): Promise<Edit> {
  const given = expandHome(name);
  const stats = statOf(given);
  if (!stats?.isFile()) throw new ExecutionError(`File not found: ${given}`);
  const path = realPath(given);
  const bytes = await readBounded(path);
  if (looksBinary(bytes))
    throw new ExecutionError(`Cannot perform string replacements on a binary file: ${path}`);
  const before = toText(bytes);
  const allCrlf = !options.rawLineEnds && before.includes("\r\n") && !/(?<!\r)\n|\r\r\n/.test(before);
  const edited = limitingTime(() => transform(allCrlf ? before.replaceAll("\r\n", "\n") : before));
  const after = allCrlf ? edited.replace(/\r?\n/g, "\r\n") : edited;
  if (after !== before && !options.dryRun) {
    if (options.backup) await copyAside(path, path + options.backup);
    const onlyAdds = after.startsWith(before) && (stats.mode & 0o200) !== 0;
    if (onlyAdds) await appendInPlace(path, stats, toBytes(after.slice(before.length)));
    else await writeHostFile(path, after, { inPlace: hasWriter(path) });
  }
  return { before, after };
}

/** The diff or, without `show_changes`, whether there is one. */
export function reportEdit({ before, after }: Edit, showChanges: boolean): string | boolean {
  return showChanges ? textDiff(before, after) : before !== after;
}

/** Lines with their ends. */
export function linesOf(body: string): string[] {
  return body.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function terminated(body: string): string {
  return body === "" || body.endsWith("\n") ? body : `${body}\n`;
}
