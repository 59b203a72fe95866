// Salt's serializers besides YAML and JSON. Each gives the text of Python's library, so that a file Salt wrote stays.

import { ExecutionError } from "../../../execution/index.ts";
import { type Dict, dumpJson, isDict, pythonStr, typeName, type Value } from "../../../python/index.ts";

function asMapping(value: Value, format: string): Dict {
  if (isDict(value)) return value;
  throw new ExecutionError(`The ${format} serializer needs a mapping here, not a ${typeName(value)}.`);
}

export function writeIni(data: Value): string {
  const sections = Array.from(asMapping(data, "configparser"), ([section, options]) => {
    const lines = Array.from(
      asMapping(options, "configparser"),
      ([key, value]) => `${pythonStr(key).toLowerCase()} = ${pythonStr(value).replaceAll("\n", "\n\t")}\n`,
    );
    return `[${pythonStr(section)}]\n${lines.join("")}\n`;
  });
  const isDefault = (section: string) => Number(section.startsWith("[DEFAULT]\n"));
  return sections.sort((a, b) => isDefault(b) - isDefault(a)).join("");
}

function tomlKey(key: Value): string {
  return /^[\w-]+$/.test(pythonStr(key)) ? pythonStr(key) : tomlValue(pythonStr(key));
}

function tomlValue(value: Value): string {
  if (value === null || value instanceof Uint8Array)
    throw new ExecutionError(`TOML can't hold a ${typeName(value)} here.`);
  if (Array.isArray(value)) return `[${value.map((item) => ` ${tomlValue(item)},`).join("")}]`;
  if (isDict(value))
    return `{ ${Array.from(value, ([key, item]) => `${tomlKey(key)} = ${tomlValue(item)}`).join(", ")} }`;
  if (typeof value === "string") return dumpJson(value, { ensureAscii: false }).replaceAll("\x7f", "\\u007f");
  return pythonStr(value).toLowerCase();
}

type Table = [path: string, entries: Dict];

/** A table's own lines with its arrays of tables, and its subtables, which are yet to be written. */
function tomlBody([path, entries]: Table): [text: string, subtables: Table[]] {
  let [lines, arrays] = ["", ""];
  const subtables: Table[] = [];
  for (const [key, value] of entries) {
    const inner = `${path}${path && "."}${tomlKey(key)}`;
    if (isDict(value)) subtables.push([inner, value]);
    else if (Array.isArray(value) && value.length > 0 && value.every(isDict)) {
      for (const item of value) arrays += `[[${inner}]]\n${tomlTree([inner, item])}\n`;
    } else if (value !== null) lines += `${tomlKey(key)} = ${tomlValue(value)}\n`;
  }
  return [lines + arrays, subtables];
}

/** Level by level, and without the header of a table that holds only tables. */
function tomlTree(root: Table): string {
  let [text, waiting] = tomlBody(root);
  for (const table of waiting) {
    const [body, subtables] = tomlBody(table);
    if (body || subtables.length === 0)
      text += `${text && !text.endsWith("\n\n") ? "\n" : ""}[${table[0]}]\n${body}`;
    waiting.push(...subtables);
  }
  return text;
}

export function writeToml(data: Value): string {
  return tomlTree(["", asMapping(data, "toml")]);
}
