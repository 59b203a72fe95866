export * from "./codecs.ts";
export * from "./hashlib.ts";
export * from "./ip-address.ts";
export {
  compileAnchoredRegex,
  compilePythonRegex,
  expandReplacement,
  PythonRegexError,
  type RegexFlags,
} from "./regex/compile.ts";
export * from "./regex/glob.ts";
export * from "./regex/time-limit.ts";
export * from "./seeded-random.ts";
export * from "./shlex.ts";
export * from "./textwrap.ts";
export * from "./value/json.ts";
export * from "./value/key-order.ts";
export * from "./value/merge.ts";
export * from "./value/model.ts";
export * from "./value/ordered.ts";
export * from "./value/parse-json.ts";
export * from "./value/plain.ts";
export * from "./value/pretty-print.ts";
export * from "./value/python-text.ts";
export * from "./value/traverse.ts";
