import type { StateContext } from "../../execution/index.ts";
import { ExecutionError } from "../../execution/index.ts";
import { type Dict, isDict, traverse, type Value } from "../../python/index.ts";

const PREFIX = "__slot__:";
const SLOT = /^__slot__:salt:\s*(\w+\.\w+)\(((?:"[^"]*"|'[^']*'|[^"'()])*)\)(?:\.([^~\s]+))?\s*(?:~(.*))?$/s;
const ARGUMENT = /\s*(?:(\w+)\s*=\s*)?(?:"([^"]*)"|'([^']*)'|([^\s,"'[\]{}=]+))\s*(?:,|$)/y;

/** Replaces each `__slot__:salt:module.function(…)` with what that call returns now. */
export async function fillSlots(args: Dict, context: StateContext): Promise<Dict> {
  return hasSlot(args) ? fillDict(args, context) : args;
}

export function hasSlot(value: Value): boolean {
  if (typeof value === "string") return value.startsWith(PREFIX);
  return (isDict(value) || Array.isArray(value)) && [...value.values()].some(hasSlot);
}

async function fillDict(args: Dict, context: StateContext): Promise<Dict> {
  const filled: Dict = new Map();
  for (const [key, value] of args) filled.set(key, await fill(value, context));
  return filled;
}

async function fill(value: Value, context: StateContext): Promise<Value> {
  if (isDict(value)) return fillDict(value, context);
  if (Array.isArray(value)) return [...(await fillDict(new Map(value.entries()), context)).values()];
  return typeof value === "string" && value.startsWith(PREFIX) ? evaluate(value, context) : value;
}

async function evaluate(slot: string, context: StateContext): Promise<Value> {
  const [, fun, argumentText = "", path, suffix] = SLOT.exec(slot) ?? [];
  if (fun === undefined) throw malformed();
  const args: Value[] = [];
  const kwargs: Dict = new Map();
  const list = argumentText.trim();
  for (let at = 0; at < list.length; at = ARGUMENT.lastIndex) {
    ARGUMENT.lastIndex = at;
    const [, key, double, single, bare] = ARGUMENT.exec(list) ?? [];
    const value = double ?? single ?? bare;
    if (value === undefined) throw malformed();
    if (key === undefined) args.push(value);
    else kwargs.set(key, value);
  }
  const returned = await context.call(fun, args, kwargs);
  const value = path === undefined ? returned : (traverse(returned, path, ".") ?? null);
  if (suffix === undefined) return value;
  if (typeof value !== "string")
    throw new ExecutionError(`The slot ${fun} gave no text, so '~' can't add to it.`);
  return value + suffix.trim();
}

function malformed(): ExecutionError {
  return new ExecutionError(
    "A slot must read __slot__:salt:module.function(word, key='text'), then perhaps .key and ~ text. " +
      "Lists and mappings are not supported as its arguments.",
  );
}
