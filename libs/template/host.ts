import type { Dict, Value } from "../python/index.ts";
import type { PrintGuard } from "./guard.ts";
import type { TemplateOptions } from "./options.ts";

/** All that a template can reach outside itself. */
export interface TemplateHost {
  /** `grains`, `pillar`, `opts`, `sls`, `tpldir` and so on. Imports see them too, even without context. */
  variables: ReadonlyMap<string, Value>;
  /** The text of another template, by its normalised path from the root. */
  load(path: string): string | undefined | Promise<string | undefined>;
  /** The folders of the roots, inside which a template may be named by its absolute path. */
  roots?(): readonly string[];
  /** Whether a call of it can be made. */
  hasFunction(name: string): boolean;
  /** The answer to `in salt` and `is defined`, where that isn't `hasFunction`'s. */
  isDefined?(name: string): boolean | undefined;
  /** Hears of what renders, but not as in Salt. */
  noteDifference?(name: string): void;
  /** Runs `salt['a.b'](…)` and `salt.a.b(…)`. */
  callFunction(name: string, args: Value[], kwargs: Dict): Value | Promise<Value>;
  options?: TemplateOptions;
  /** For a template that prints untrusted data. The result then has its tokens. */
  guard?: PrintGuard | undefined;
}
