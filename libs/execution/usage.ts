import { pythonRepr } from "../python/index.ts";
import type { Signature } from "./signature.ts";

/** A function's signature, then its documentation. */
export function usageOf(name: string, definition: Signature & { doc?: string }): string {
  return `${signatureOf(name, definition)}\n\n${definition.doc ?? ""}`;
}

export function signatureOf(name: string, { params, varargs, varkwargs }: Signature): string {
  const required: string[] = [];
  const optional: string[] = [];
  for (const [key, { fallback }] of Object.entries(params)) {
    if (fallback) optional.push(`${key}=${pythonRepr(fallback.shown)}`);
    else required.push(key);
  }
  const shown = [...required, varargs && `*${varargs}`, ...optional, varkwargs && `**${varkwargs}`];
  return `${name}(${shown.filter(Boolean).join(", ")})`;
}
