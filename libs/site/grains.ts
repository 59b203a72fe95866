import { type ExecutionContext, ExecutionError, environmentsIn } from "../execution/index.ts";
import { type Dict, dict, isDict, isTruthy, mergeInto } from "../python/index.ts";
import type { Loader } from "./loader.ts";
import type { Python } from "./python.ts";

interface GrainSource {
  readonly loader: Loader;
  readonly evaluates: boolean;
  python(): Promise<Python>;
}

/**
 * Calls every function of the site's `_grains`. As in Salt, one that fails is left out, and the others count.
 * A function with the parameter `grains` gets `core`, and what those before it gave.
 */
export async function runGrains(
  site: GrainSource,
  core: Dict,
  context: ExecutionContext,
): Promise<{ grains: Dict; problems: string[] }> {
  const grains: Dict = new Map();
  const problems: string[] = [];
  const strategy = isTruthy(context.opts.get("grains_deep_merge")) ? "recurse" : "overwrite";
  for (const candidate of await site.loader.candidates("grains")) {
    const loaded = await site.loader.load(candidate);
    // Away from the minion, an import may fail for want of what only the minion has.
    if (loaded && "problem" in loaded && loaded.isBroken && (site.evaluates || loaded.cause === "lacking"))
      problems.push(loaded.problem);
    if (!loaded || "problem" in loaded || !site.evaluates) continue;
    for (const member of loaded.members.values()) {
      if (!("file" in member)) continue;
      const offered = dict({ grains: new Map([...core, ...grains]), proxy: null });
      const kwargs = new Map([...offered].filter(([key]) => member.params.some(({ name }) => name === key)));
      // A helper that needs arguments gives no grains.
      if (member.params.some(({ name, fallback }) => fallback === undefined && !kwargs.has(name))) continue;
      try {
        const value = await (await site.python()).call(member, { args: [], kwargs }, context);
        if (isDict(value)) mergeInto(grains, value, strategy);
      } catch (error) {
        if (!(error instanceof ExecutionError)) throw error;
        problems.push(error.message);
      }
    }
  }
  return { grains, problems: problems.map((problem) => `Some grains are missing. ${problem}`) };
}

/** Why this minion's grains may not be those that Salt gives it. */
export async function checkGrains(site: GrainSource, context: ExecutionContext): Promise<string[]> {
  const own = environmentsIn(context.opts).saltenv ?? "base";
  const foreign = (await site.loader.candidates("grains")).flatMap(({ file: { env, shown } }) =>
    env === undefined || env === own
      ? []
      : `${shown} is not run: grains come only from the minion's saltenv, or else from base.`,
  );
  return [...foreign, ...(await runGrains(site, context.grains(), context)).problems];
}
