import { isDict, type Value } from "../python/index.ts";
import { loadYaml, resolvePlain, YamlError } from "../yaml/index.ts";

/** A word that YAML is sure to read as one unquoted scalar. */
const PLAIN_WORD = /^[\w/][\w./@=+,*-]*$/;

/** Types one command-line word as YAML, unless that would lose some of what was typed. */
export function typeWord(word: string): Value {
  if (word === "None") return null;
  if (isAlwaysText(word)) return word;
  if (PLAIN_WORD.test(word)) return resolvePlain(word);
  let value: Value;
  try {
    value = loadYaml(word);
  } catch (error) {
    if (error instanceof YamlError) return word;
    throw error;
  }
  if (isDict(value)) return word.startsWith("{") ? value : word;
  if (Array.isArray(value)) return word.startsWith("[") ? value : word;
  if (value instanceof Uint8Array) return word;
  // YAML would drop all that follows a "#".
  return word.includes("#") && (value === null || typeof value === "string") ? word : value;
}

function isAlwaysText(word: string): boolean {
  const trimmed = word.trim();
  return (
    ["", "---", "..."].includes(trimmed) ||
    word === "|" ||
    word === "!" ||
    /[\t\r\n]/.test(word) ||
    (trimmed.includes("_") && /^[\d_]+$/.test(trimmed))
  );
}
