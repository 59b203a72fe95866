import { compileGlob, isLiteralGlob } from "../python/index.ts";
import type { TextTest } from "./key-path.ts";

export function caselessEquality(pattern: string): TextTest {
  const lowered = pattern.toLowerCase();
  return (text) => startsCaseless(text, lowered, true);
}

export function caselessGlob(pattern: string): TextTest {
  if (isLiteralGlob(pattern)) return caselessEquality(pattern);
  const lowered = pattern.toLowerCase();
  const prefix = lowered.slice(0, -1);
  if (lowered.endsWith("*") && isLiteralGlob(prefix)) return (text) => startsCaseless(text, prefix, false);
  const matches = compileGlob(lowered);
  return (text) => matches(text.toLowerCase());
}

/** Compares ASCII in place, to spare a lower-case copy of a value for each minion. */
function startsCaseless(text: string, lowered: string, whole: boolean): boolean {
  for (let at = 0; at < lowered.length; at++) {
    if (at === text.length) return false;
    const code = text.charCodeAt(at);
    if (code > 0x7f) return whole ? text.toLowerCase() === lowered : text.toLowerCase().startsWith(lowered);
    const isCapital = code >= 0x41 && code <= 0x5a;
    if ((isCapital ? code + 0x20 : code) !== lowered.charCodeAt(at)) return false;
  }
  return !whole || text.length === lowered.length;
}
