import type { Dict, Value } from "../python/index.ts";

export interface TemplateOptions {
  trimBlocks?: boolean;
  lstripBlocks?: boolean;
}

/** All that a template can reach outside itself. */
export interface TemplateHost {
  /** `grains`, `pillar`, `opts`, `sls`, `tpldir` and so on. Imports see them too, even without context. */
  variables: ReadonlyMap<string, Value>;
  /** The text of another template, by its normalised path from the root. */
  load(path: string): string | undefined | Promise<string | undefined>;
  /** The folders of the roots, inside which a template may be named by its absolute path. */
  roots?(): readonly string[];
  hasFunction(name: string): boolean;
  /** Runs `salt['a.b'](…)` and `salt.a.b(…)`. */
  callFunction(name: string, args: Value[], kwargs: Dict): Value | Promise<Value>;
  options?: TemplateOptions;
}
