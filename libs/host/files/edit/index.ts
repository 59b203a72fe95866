// The editors, for the execution functions that share them with the states.
export { expandHome, statOf } from "../paths.ts";
export { replaceBlock } from "./block.ts";
export { changedLinesDiff, toggleComments } from "./comment.ts";
export { editLine } from "./line.ts";
export { replaceInFile, searchFile } from "./replace.ts";
