import { pythonRepr } from "../python/index.ts";
import type { ExecutionFunction } from "./context.ts";

/** A function's signature, then its documentation. */
export function usageOf(name: string, definition: ExecutionFunction): string {
  const { params, varargs, varkwargs, doc } = definition;
  const required: string[] = [];
  const optional: string[] = [];
  for (const [key, { fallback }] of Object.entries(params)) {
    if (fallback) optional.push(`${key}=${pythonRepr(fallback.shown)}`);
    else required.push(key);
  }
  const shown = [...required, varargs && `*${varargs}`, ...optional, varkwargs && `**${varkwargs}`];
  return `${name}(${shown.filter(Boolean).join(", ")})\n\n${doc}`;
}
