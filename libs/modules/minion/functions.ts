import { existsSync } from "node:fs";
import { join } from "node:path";
import { action, type ExecutionModule } from "../../execution/index.ts";
import { runTool } from "../../host/system/index.ts";
import { dict, parseJson } from "../../python/index.ts";

export const functions: ExecutionModule = {
  list: action(
    "On the master's own host, returns the minions by the state of their keys, from brine-key. Elsewhere each list is empty, as in Salt.",
    {},
    async (_named, context) => {
      const { configDir } = context;
      // A minion's own credential may not list the others, so it takes the master's, as Salt takes its key folder.
      if (["master", "pki/master"].some((name) => existsSync(join(configDir, name))))
        return parseJson(await runTool(context, ["brine-key", "-c", configDir, "--list-all", "--out=json"]));
      return dict({ minions: [], minions_pre: [], minions_rejected: [], minions_denied: [] });
    },
  ),
};
