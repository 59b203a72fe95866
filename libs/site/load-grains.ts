import type { MinionHost } from "../execution/index.ts";
import type { Dict } from "../python/index.ts";
import { createContext, type Job } from "./context.ts";
import { SHORT_LIMIT_SECONDS } from "./scope.ts";

/** The grains of the site's Python. Each fault goes to `log`, or else to standard error. */
export async function loadSiteGrains(host: MinionHost, core: Dict, log?: Job["log"]): Promise<Dict> {
  const job = { jid: "", signal: new AbortController().signal, log };
  const bare = { ...host, grains: () => core, pillar: async () => new Map() };
  const context = createContext(bare, job, { limitSeconds: SHORT_LIMIT_SECONDS, skipsJavaScript: true });
  try {
    if ((await context.site.loader.candidates("grains")).length === 0) return new Map();
    const { grains, problems } = await (await import("./grains.ts")).runGrains(context.site, core, context);
    for (const problem of problems) context.log("warn", problem);
    return grains;
  } finally {
    context.site.close();
  }
}
