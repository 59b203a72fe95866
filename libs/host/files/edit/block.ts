import { type ArgumentsOf, ExecutionError, NotThereError } from "../../../execution/index.ts";
import { compilePattern } from "../patterns.ts";
import { editFile, linesOf, reportEdit, terminated } from "./edit-file.ts";
import type { blockParams } from "./params.ts";

type Arguments = ArgumentsOf<typeof blockParams>;

export async function replaceBlock(
  path: string,
  args: Arguments,
  dryRun: boolean,
): Promise<string | boolean> {
  const places = [
    args.append_if_not_found,
    args.prepend_if_not_found,
    args.insert_before_match,
    args.insert_after_match,
  ];
  if (places.filter(Boolean).length > 1) {
    throw new ExecutionError(
      "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is permitted",
    );
  }
  if (!args.marker_start || !args.marker_end || args.content.includes(args.marker_end)) {
    throw new ExecutionError("The markers must not be empty, and the content must not hold marker_end");
  }
  const edit = await editFile(path, { dryRun, backup: args.backup }, (body) => withBlock(body, args));
  return reportEdit(edit, args.show_changes);
}

function withBlock(body: string, args: Arguments): string {
  const { marker_start: start, marker_end: end } = args;
  const addsNewline = args.append_newline ?? !args.content.endsWith("\n");
  const content = args.content.replaceAll("\r\n", "\n") + (addsNewline ? "\n" : "");
  const lines = linesOf(body);
  let [result, inside, found] = ["", false, false];
  for (const line of lines) {
    if (!inside) {
      result += line;
      inside = line.includes(start);
    } else if (line.includes(end) && (start === end || !line.includes(start))) {
      result += content + terminated(line.slice(line.indexOf(end)));
      [inside, found] = [false, true];
    } else if (line.includes(start) && !content.includes(start)) {
      // Most likely an end marker was lost, and all that lies between isn't ours to drop.
      break;
    }
  }
  if (inside) throw new ExecutionError("Unterminated marked block. End of file reached before marker_end.");
  if (found) return result;
  const at = placeForNewBlock(lines, args);
  return `${terminated(lines.slice(0, at).join(""))}${start}\n${content}${end}\n${lines.slice(at).join("")}`;
}

function placeForNewBlock(lines: string[], args: Arguments): number {
  if (args.prepend_if_not_found) return 0;
  if (args.append_if_not_found) return lines.length;
  const pattern = args.insert_before_match || args.insert_after_match;
  const regex = pattern ? compilePattern(pattern) : undefined;
  const at = lines.findIndex((line) => regex?.test(line));
  if (at < 0) throw new NotThereError("Cannot edit marked block. Markers were not found in file.");
  return args.insert_before_match ? at : at + 1;
}
