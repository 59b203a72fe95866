export { CompoundCommandError, type FunctionCall, splitCompound } from "./compound.ts";
export { type Arguments, type ParseOptions, parseArguments, takeKeywords } from "./parse-arguments.ts";
export { typeWord } from "./type-word.ts";
