import { checkTextLength } from "./limits.ts";
import type { TemplateOptions } from "./options.ts";
import { compileTemplate } from "./runtime/compile-statement.ts";
import type { CompiledTemplate } from "./runtime/scope.ts";
import { parseTemplate } from "./syntax/statement-parser.ts";

const MAX_CACHED_TEMPLATES = 4000;
const MAX_CACHED_CHARACTERS = 8 * 1024 * 1024;

/** By source text, oldest first, with one slot for each combination of options. */
const cache = new Map<string, CompiledTemplate[]>();
let cachedCharacters = 0;

export function compileCached(source: string, options: TemplateOptions = {}): CompiledTemplate {
  const slot = (options.trimBlocks ? 1 : 0) + (options.lstripBlocks ? 2 : 0);
  const variants = cache.get(source) ?? [];
  if (variants[slot]) return variants[slot];
  checkTextLength(source.length);
  const compiled = compileTemplate(parseTemplate(source, options));
  if (variants.length === 0) cachedCharacters += source.length;
  variants[slot] = compiled;
  cache.set(source, variants);
  for (const oldest of cache.keys()) {
    if (cache.size <= MAX_CACHED_TEMPLATES && cachedCharacters <= MAX_CACHED_CHARACTERS) break;
    cache.delete(oldest);
    cachedCharacters -= oldest.length;
  }
  return compiled;
}
