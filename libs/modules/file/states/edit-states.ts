import {
  defineState,
  flag,
  NotThereError,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  blockParams,
  type CommentEdit,
  commentParams,
  editLine,
  lineEditor,
  lineParams,
  replaceBlock,
  replaceInFile,
  replaceParams,
  toggleComments,
} from "../../../host/files/edit/index.ts";
import {
  limitingTime,
  ownerParams,
  requireAbsolute,
  resolveOwner,
  statOf,
  textDiff,
} from "../../../host/files/index.ts";
import { fileMode } from "../../../host/system/index.ts";
import { type Dict, dict } from "../../../python/index.ts";
import { accumulatedLines } from "./accumulated.ts";
import { convergeFile } from "./converge.ts";
import { sourceTexts, textSourceParams } from "./text-sources.ts";

const NOTHING_TO_DO = "No changes needed to be made";

function existingPath(name: string): string {
  const path = requireAbsolute(name);
  if (!statOf(path)) throw new NotThereError(`${path}: file not found`);
  return path;
}

function diffChanges(diff: string | boolean): Dict {
  return dict({ diff: diff || undefined });
}

function outcome(changes: Dict, context: StateContext, forecast = "Changes would be made"): StateResult {
  if (changes.size === 0) return unchanged(NOTHING_TO_DO);
  return changed(context, context.test ? forecast : "Changes were made", changes);
}

export const replace = defineState({
  doc: "Replaces what a regular expression matches in a file.",
  strict: true,
  params: { name: text, ...replaceParams },
  async apply(args, context) {
    if (args.ignore_if_missing && !statOf(requireAbsolute(args.name))) return unchanged(NOTHING_TO_DO);
    const diff = await replaceInFile(existingPath(args.name), args, context.test);
    return outcome(diffChanges(diff), context, "Changes would have been made");
  },
});

export const line = defineState({
  doc: "Ensures, inserts, replaces or deletes a line of a file.",
  strict: true,
  params: {
    name: text,
    ...lineParams,
    create: withDefault(flag, false),
    ...ownerParams,
    file_mode: optional(fileMode),
  },
  async apply(args, context) {
    const path = args.create ? requireAbsolute(args.name) : existingPath(args.name);
    const editor = lineEditor(args);
    const permissions = { ...(await resolveOwner(args, context)), mode: args.file_mode };
    if (!statOf(path)) {
      const body = limitingTime(() => editor(""));
      await convergeFile({ path, permissions, content: Buffer.from(body) }, context);
      return outcome(diffChanges(!args.show_changes || textDiff("", body) || "New file"), context);
    }
    const diff = await editLine(path, args, context.test);
    const { changes = [] } = await convergeFile({ path, permissions }, context);
    return outcome(new Map([...diffChanges(diff), ...changes]), context);
  },
});

export const blockreplace = defineState({
  doc: "Keeps the text between two markers in a file.",
  strict: true,
  params: { name: text, ...blockParams, ...textSourceParams },
  async apply(args, context) {
    const path = existingPath(args.name);
    const lines = [...(args.content ? [args.content] : []), ...accumulatedLines(args.name, context)];
    const content = lines.join("\n") + (await sourceTexts(args, context)).join("");
    return outcome(diffChanges(await replaceBlock(path, { ...args, content }, context.test)), context);
  },
});

export const comment = defineState({
  doc: "Comments out the lines that a regular expression matches.",
  strict: true,
  params: { name: text, ...commentParams, ignore_missing: withDefault(flag, false) },
  async apply(args, context) {
    const path = existingPath(args.name);
    const edit = await toggleComments(path, "comment", args, context.test);
    if (edit.after !== edit.before) return toggled(path, edit, "Commented", context);
    if (edit.wasPresent) return unchanged("Pattern already commented");
    if (args.ignore_missing) return unchanged("Pattern not found and ignore_missing set to True");
    throw new NotThereError(`${edit.core}: Pattern not found`);
  },
});

export const uncomment = defineState({
  doc: "Uncomments the lines that a regular expression matches.",
  strict: true,
  params: { name: text, ...commentParams },
  async apply(args, context) {
    const path = existingPath(args.name);
    const edit = await toggleComments(path, "uncomment", args, context.test);
    if (edit.after !== edit.before) return toggled(path, edit, "Uncommented", context);
    if (edit.wasPresent) return unchanged("Pattern already uncommented");
    throw new NotThereError(`${args.regex}: Pattern not found`);
  },
});

function toggled(
  path: string,
  { before, after }: CommentEdit,
  verb: string,
  context: StateContext,
): StateResult {
  if (context.test)
    return changed(context, `File ${path} is set to be updated`, new Map([[path, "updated"]]));
  return changed(context, `${verb} lines successfully`, diffChanges(textDiff(before, after)));
}
