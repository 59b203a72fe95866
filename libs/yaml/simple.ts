import type { Dict, Value } from "../python/index.ts";
import { markEmptyValue } from "./empty-values.ts";
import { resolvePlain } from "./scalars.ts";

const MAX_DEPTH = 50;
const UNUSUAL_CHARACTER = /[^\n -~]/;
const KEY = /^[\w/][\w./@+-]{0,200}:(?= |$)/;
const PLAIN_START = /^(?:[\w/.~$]|-\d)/;
const QUOTED = /^(?:'([^']*)'|"([^"\\]*)")(?: +#.*)?$/;
const FLOW_WORD = /^[\w/][\w./@+-]*$/;

interface Line {
  indent: number;
  text: string;
}

/**
 * Gives what `loadYaml` gives, several times faster, for the YAML that most templates make: block mappings and
 * lists with ASCII values of one line. For any other text, and so for every faulty one, it gives `undefined`.
 */
export function loadSimpleYaml(source: string): Value | undefined {
  if (UNUSUAL_CHARACTER.test(source)) return undefined;
  // The last comes first, so that reading one is a `pop`.
  const lines: Line[] = [];
  for (const whole of source.split("\n").reverse()) {
    const text = whole.trim();
    if (text !== "" && text[0] !== "#") lines.push({ indent: whole.indexOf(text.charAt(0)), text });
  }
  const value = readBlock(lines, 0);
  return lines.length === 0 ? value : undefined;
}

const isItem = ({ text }: Line): boolean => text.startsWith("- ");

function readBlock(lines: Line[], depth: number): Value | undefined {
  const first = lines.at(-1);
  if (!first || depth > MAX_DEPTH) return undefined;
  return (isItem(first) ? readList : readMapping)(lines, first.indent, depth + 1);
}

function readList(lines: Line[], indent: number, depth: number): Value[] | undefined {
  const items: Value[] = [];
  for (let line = lines.at(-1); line?.indent === indent && isItem(line); line = lines.at(-1)) {
    const rest = line.text.slice(1).trimStart();
    lines.pop();
    const isMapping = KEY.test(rest);
    if (isMapping) lines.push({ indent: indent + line.text.length - rest.length, text: rest });
    const item = isMapping ? readBlock(lines, depth) : readInline(rest);
    if (item === undefined) return undefined;
    items.push(item);
  }
  return items;
}

function readMapping(lines: Line[], indent: number, depth: number): Dict | undefined {
  const mapping: Dict = new Map();
  for (let line = lines.at(-1); line?.indent === indent; line = lines.at(-1)) {
    if (!KEY.test(line.text)) return undefined;
    const colon = line.text.indexOf(":");
    const key = resolvePlain(line.text.slice(0, colon));
    if (typeof key !== "string" || mapping.has(key)) return undefined;
    const rest = line.text.slice(colon + 1).trimStart();
    lines.pop();
    const next = lines.at(-1);
    let value: Value | undefined = null;
    if (rest !== "" && rest[0] !== "#") value = readInline(rest);
    else if (next && (next.indent > indent || (next.indent === indent && isItem(next))))
      value = readBlock(lines, depth);
    else markEmptyValue(mapping, key);
    if (value === undefined) return undefined;
    mapping.set(key, value);
  }
  return mapping;
}

/** A value that goes on in the next line leaves that line unread, which fails the whole. */
function readInline(text: string): Value | undefined {
  if (PLAIN_START.test(text)) {
    const comment = text.indexOf(" #");
    const plain = comment < 0 ? text : text.slice(0, comment).trimEnd();
    return plain.includes(": ") || plain.endsWith(":") ? undefined : resolvePlain(plain);
  }
  if (text === "{}") return new Map();
  if (text === "[]") return [];
  if (text.startsWith("[") && text.endsWith("]")) {
    const words = text
      .slice(1, -1)
      .split(",")
      .map((word) => word.trim());
    return words.every((word) => FLOW_WORD.test(word)) ? words.map(resolvePlain) : undefined;
  }
  const quoted = QUOTED.exec(text);
  return quoted?.[1] ?? quoted?.[2];
}
