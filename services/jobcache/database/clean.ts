import { createHash } from "node:crypto";
import { dumpJson, type Value } from "../../../libs/python/index.ts";

/** PostgreSQL's text and jsonb hold neither NUL nor a lone surrogate; each becomes U+FFFD. */

export function cleanText(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\uFFFD");
}

/** `JSON.stringify` writes both as escapes, and a surrogate that has its partner as it is. */
export function cleanJson(json: string): string {
  if (!json.includes("\\u")) return json;
  // An escaped backslash is matched too, so that text which only looks like an escape stays.
  return json.replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (found) => (found === "\\\\" ? found : "\uFFFD"));
}

const MAX_JSON_CHARACTERS = 64 * 1024 * 1024;
const JSON_STYLE = { ensureAscii: false, strict: true, separators: [",", ":"] } as const;

/** Stands in a jsonb column for a value that it can't hold. */
export const NO_COPY = JSON.stringify("[This value has no copy in JSON.]");

/** The text of a value's copy in a jsonb column, not yet cleaned. */
export function jsonCopy(value: Value): string {
  const json = typeof value === "string" ? JSON.stringify(value) : dumpJson(value, JSON_STYLE);
  return json.length > MAX_JSON_CHARACTERS ? NO_COPY : json;
}

const MAX_KEY_CHARACTERS = 512;

/** A list target may name anything. What an index can't hold is cut, and kept apart by a digest. */
export function keyText(name: string): string {
  if (name.length <= MAX_KEY_CHARACTERS && name.isWellFormed() && !name.includes("\0")) return name;
  const digest = createHash("sha256").update(name, "utf16le").digest("hex");
  return `${cleanText(name.slice(0, MAX_KEY_CHARACTERS / 2))}…${digest}`;
}

export function cut(text: string, maxCharacters: number): string {
  return text.length > maxCharacters ? `${text.slice(0, maxCharacters)}…` : text;
}
