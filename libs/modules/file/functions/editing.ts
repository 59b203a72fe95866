import {
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  flag,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { blockParams, commentParams, lineParams, replaceParams } from "../../../host/files/edit/index.ts";
import { expandHome, statOf } from "../../../host/files/index.ts";

const loadEditors = () => import("../../../host/files/edit/index.ts");

const off = withDefault(flag, false);

function commenter(direction: "comment" | "uncomment", doc: string) {
  return defineFunction({
    doc,
    mode: "isolated",
    params: { path: text, ...commentParams },
    async run(args) {
      const { changedLinesDiff, toggleComments } = await loadEditors();
      return changedLinesDiff(await toggleComments(args.path, direction, args, false));
    },
  });
}

/** The functions of the `file` module that edit text. A user's regular expression may hog a processor. */
export const editingFunctions: ExecutionModule = {
  replace: defineFunction({
    doc: "Replaces what a regular expression matches in a file, and gives the diff.",
    mode: "isolated",
    params: { path: text, ...replaceParams, dry_run: off, search_only: off },
    async run(args) {
      const { replaceInFile, searchFile } = await loadEditors();
      if (args.ignore_if_missing && !statOf(expandHome(args.path))) return false;
      if (!args.search_only) return replaceInFile(args.path, args, args.dry_run);
      if (args.append_if_not_found || args.prepend_if_not_found) {
        throw new ExecutionError("search_only cannot be used with append/prepend_if_not_found");
      }
      return searchFile(args.path, args);
    },
  }),
  line: defineFunction({
    doc: "Ensures, inserts, replaces or deletes a line of a file, and gives the diff.",
    mode: "isolated",
    params: { path: text, ...lineParams },
    async run(args) {
      const { editLine } = await loadEditors();
      if (args.quiet && !statOf(expandHome(args.path))?.isFile()) return false;
      return editLine(args.path, args, false);
    },
  }),
  blockreplace: defineFunction({
    doc: "Replaces the lines between two markers in a file, and gives the diff.",
    mode: "isolated",
    params: { path: text, ...blockParams, append_newline: off, dry_run: off },
    run: async (args) => (await loadEditors()).replaceBlock(args.path, args, args.dry_run),
  }),
  comment: commenter("comment", "Comments out the lines that a regular expression matches at their start."),
  uncomment: commenter("uncomment", "Uncomments the lines that a regular expression matches after the mark."),
};
