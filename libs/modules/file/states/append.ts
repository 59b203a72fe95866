import { dirname } from "node:path";
import {
  type ArgumentsOf,
  anyValue,
  defineState,
  ExecutionError,
  flag,
  listOf,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import { type Edit, editFile, terminated } from "../../../host/files/edit/index.ts";
import {
  isDirectory,
  makeDirectories,
  requireAbsolute,
  statOf,
  textDiff,
  writeHostFile,
} from "../../../host/files/index.ts";
import { dict, pythonStr } from "../../../python/index.ts";
import { splitText } from "./contents.ts";
import { sourceTexts, textSourceParams } from "./text-sources.ts";

const params = {
  name: text,
  text: optional(listOf(anyValue)),
  makedirs: withDefault(flag, false),
  ...textSourceParams,
};

interface Addition {
  readonly verb: string;
  /** Those of the chunks that the file lacks. */
  missing(body: string, chunks: string[]): string[];
  join(body: string, added: string): string;
  diff(edit: Edit): string;
}

export const append = defineState({
  doc: "Adds text to the end of a file that lacks it.",
  strict: true,
  params: { ...params, ignore_whitespace: withDefault(flag, true) },
  apply: (args, context) =>
    addText(args, context, {
      verb: "Appended",
      missing: (body, chunks) =>
        chunks.filter(
          (chunk) => !(args.ignore_whitespace ? holdsLoosely(body, chunk) : body.includes(chunk)),
        ),
      join: (body, added) => terminated(body) + added,
      // Salt's diff for this state alone has a blank line after each heading, and no final newline.
      diff: ({ before, after }) =>
        textDiff(asLines(splitText(before)), asLines(splitText(after)))
          .replace(/^--- \n\+\+\+ \n/, "--- \n\n+++ \n\n")
          .replace(/^@@ .*\n/gm, "$&\n")
          .replace(/\n$/, ""),
    }),
});

export const prepend = defineState({
  doc: "Adds text to the start of a file that lacks it.",
  strict: true,
  params: { ...params, header: withDefault(flag, false) },
  apply: (args, context) =>
    addText(args, context, {
      verb: "Prepended",
      missing(body, chunks) {
        if (!args.header) return chunks.filter((chunk) => !holdsLoosely(body, chunk));
        return asLines(splitText(body)).startsWith(asLines(chunks.flatMap(splitText))) ? [] : chunks;
      },
      join: (body, added) => added + body,
      diff: ({ before, after }) => textDiff(before, after),
    }),
});

async function addText(
  args: ArgumentsOf<typeof params>,
  context: StateContext,
  how: Addition,
): Promise<StateResult> {
  const path = requireAbsolute(args.name);
  const fetched = await sourceTexts(args, context);
  const chunks = fetched.length > 0 ? fetched : args.text?.map(pythonStr);
  if (!chunks) throw new ExecutionError("There is no text to add. Give text, source or sources.");
  let lines: string[] = [];
  const transform = (body: string) => {
    lines = how.missing(body, chunks).flatMap(splitText);
    return lines.length > 0 ? how.join(body, asLines(lines)) : body;
  };
  let edit: Edit;
  if (statOf(path)) {
    edit = await editFile(path, { dryRun: context.test }, transform);
    if (lines.length === 0) return unchanged(`File ${path} is in correct state`);
  } else {
    if (context.test) return changed(context, `File ${path} is set to be created`, dict({ new: path }));
    if (!args.makedirs && !isDirectory(dirname(path))) throw new ExecutionError(`${path}: file not found`);
    makeDirectories(dirname(path));
    edit = { before: "", after: transform("") };
    await writeHostFile(path, edit.after);
  }
  const comment = context.test ? `File ${path} is set to be updated` : `${how.verb} ${lines.length} lines`;
  return changed(context, comment, dict({ diff: how.diff(edit) || "New file" }));
}

function asLines(lines: string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

/** Whether some whole lines of `body` are the words of `chunk`, with any white space, or none, between them. */
function holdsLoosely(body: string, chunk: string): boolean {
  const [first, ...others] = chunk.match(/\S+/g) ?? [];
  if (first === undefined) return /(^|\n)[^\S\n]*(\n|$)/.test(body);
  const matchAt = (sticky: RegExp, position: number) => {
    sticky.lastIndex = position;
    return sticky.exec(body)?.[0];
  };
  for (let start = body.indexOf(first); start >= 0; start = body.indexOf(first, start + 1)) {
    if (matchAt(/(?<=(?:^|\n)[^\S\n]*)/y, start) === undefined) continue;
    let position = start + first.length;
    const follows = (word: string) => {
      position += (matchAt(/\s*/y, position)?.length ?? 0) + word.length;
      return body.startsWith(word, position - word.length);
    };
    if (others.every(follows) && matchAt(/[^\S\n]*(?:\n|$)/y, position) !== undefined) return true;
  }
  return false;
}
