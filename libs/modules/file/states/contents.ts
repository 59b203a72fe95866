import type { StateContext } from "../../../execution/index.ts";
import {
  type ArgumentsOf,
  anyValue,
  ExecutionError,
  flag,
  listOf,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { type Dict, isTruthy, pythonStr, traverse, type Value } from "../../../python/index.ts";

export const contentsParams = {
  contents: optional(anyValue),
  contents_pillar: optional(listOf(text)),
  contents_grains: optional(listOf(text)),
  contents_newline: withDefault(flag, true),
  contents_delimiter: withDefault(text, ":"),
  allow_empty: withDefault(flag, true),
};

type ContentsArguments = ArgumentsOf<typeof contentsParams>;

export function countContents(args: ContentsArguments): number {
  return [args.contents, args.contents_pillar, args.contents_grains].filter((it) => it !== undefined).length;
}

/** The text or bytes given by `contents`, `contents_pillar` or `contents_grains`. */
export async function inlineContents(
  args: ContentsArguments,
  context: StateContext,
): Promise<string | Uint8Array> {
  const lookUp = (kind: string, facts: Dict, keys: string[]): Value => {
    const values = keys.map((key) => {
      const value = traverse(facts, key, args.contents_delimiter);
      if (value === undefined) throw new ExecutionError(`${kind} ${key} does not exist`);
      return value;
    });
    return values.length === 1 ? (values[0] ?? null) : values.map(pythonStr).join("\n");
  };
  let [label, value] = ["'contents'", args.contents ?? null];
  if (args.contents_pillar) {
    label = `contents_pillar ${args.contents_pillar.join(", ")}`;
    value = lookUp("Pillar", await context.pillar(), args.contents_pillar);
  } else if (args.contents_grains) {
    label = `contents_grains ${args.contents_grains.join(", ")}`;
    value = lookUp("Grain", context.grains(), args.contents_grains);
  }
  if (!args.allow_empty && !isTruthy(value)) {
    throw new ExecutionError(
      `${label} value would result in empty contents. Set allow_empty to True to allow the managed file to be empty.`,
    );
  }
  if (value instanceof Uint8Array) return value;
  if (Array.isArray(value) && value.length === 0) {
    throw new ExecutionError(`${label} is an empty list. For an empty file, give empty text.`);
  }
  const lines = (Array.isArray(value) ? value : [value ?? ""]).flatMap((part) => splitText(pythonStr(part)));
  const body = lines.map((line) => `${line}\n`).join("");
  return args.contents_newline ? body : body.replace(/(?<!\n)\n+$/, "");
}

/** Lines without their ends. */
export function splitText(body: string): string[] {
  const lines = body.split(/\r\n|\r|\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}
