import { offeredParameters, RUNNERS } from "../../libs/runners/index.ts";
import type { Typed } from "../command-line.ts";
import { minionIds, recentJids } from "../shell/suggestions.ts";

export async function forBrineRun(typed: Typed): Promise<string[]> {
  const [fun, ...args] = typed.words;
  if (typed.option !== undefined) return [];
  if (fun === undefined) return Array.from(RUNNERS.keys());
  const runner = RUNNERS.get(fun);
  if (!runner) return [];
  const next = Object.keys(runner.params)[args.length];
  if (next === "jid") return recentJids(typed);
  if (next === "minion") return minionIds(typed, "accepted");
  return offeredParameters(runner).flatMap(([name, { fallback }]) => (fallback ? [`${name}=`] : []));
}
