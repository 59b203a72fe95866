import type { Dict } from "../python/index.ts";
import type { ExecutionFunction } from "./context.ts";
import { choosePillarenv, environmentsIn } from "./pillar-rules.ts";
import type { PureFunction } from "./pure-function.ts";

const ENVIRONMENT_KEYWORDS = ["pillarenv", "saltenv"];

/** Makes a pure function one that a job can run: it gathers the facts from the minion. */
export function adaptPure(pure: PureFunction): ExecutionFunction {
  const keywords = pure.takesPillarenv ? ENVIRONMENT_KEYWORDS : [];
  return {
    ...pure,
    mode: "quick",
    asPure: (kwargs) => (keywords.some((key) => kwargs.has(key)) ? undefined : pure),
    async invoke(args, given, context) {
      const { id, opts } = context;
      const kwargs: Dict = new Map(given);
      for (const key of keywords) kwargs.delete(key);
      const pillarenv = pure.takesPillarenv && choosePillarenv(opts, environmentsIn(given));
      const { needsPillar } = pure;
      const needed = typeof needsPillar === "function" ? needsPillar(args, kwargs) : needsPillar;
      const pillar = needed ? await context.pillar(pillarenv ? { pillarenv } : undefined) : new Map();
      return pure.invoke(args, kwargs, { id, grains: context.grains(), pillar, opts });
    },
  };
}
