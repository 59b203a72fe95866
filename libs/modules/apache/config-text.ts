import { ExecutionError, listOf, mapping } from "../../execution/index.ts";
import { type Dict, isDict, pythonStr, type Value } from "../../python/index.ts";

export const directives = listOf(mapping);

/** The layout is Salt's, blank lines too, so that a file it wrote needs no change. */
export function configText(config: readonly Dict[]): string {
  return config
    .flatMap((entry) => [...entry].map(([key, value]) => directive(pythonStr(key), value)))
    .join("\n");
}

function directive(name: string, value: Value): string {
  if (isDict(value)) return section(name, [...value]);
  if (!Array.isArray(value)) return `${name} ${word(value)}`.trimEnd();
  const pairs = value.filter(isDict).flatMap((item) => [...item]);
  // A list of one-key mappings is one section, and a list of whole sections is several.
  const heads = value.filter((item) => isDict(item) && item.has("this"));
  if (heads.length === 1 && value.every(isDict)) return section(name, pairs);
  return value.map((item) => `${directive(name, item)}\n`).join("");
}

function section(name: string, pairs: [Value, Value][]): string {
  const head = pairs.find(([key]) => key === "this");
  if (!head) throw new ExecutionError(`The section <${name}> needs its argument, under the key "this".`);
  const body = pairs
    .filter((pair) => pair !== head)
    .map(([key, value]) => `${directive(pythonStr(key), value)}\n`);
  return `<${name} ${word(head[1])}>\n${body.join("")}</${name}>\n`;
}

/** YAML has read `On` and `Off` as booleans. */
function word(value: Value): string {
  return typeof value === "boolean" ? (value ? "On" : "Off") : pythonStr(value);
}
