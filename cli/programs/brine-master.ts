import { loadMasterConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { runMaster } from "../../services/master/index.ts";
import { CONFIG_OPTION, LOG_OPTION } from "../common-options.ts";
import { parseCommandLine, UsageError } from "../parser.ts";
import { runService } from "../service.ts";

export const BRINE_MASTER = {
  name: "brine-master",
  usage: "[options]\n\nRuns a master in the foreground.",
  options: { ...CONFIG_OPTION, ...LOG_OPTION },
} as const;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BRINE_MASTER, argv);
  if (words.length > 0) throw new UsageError(`Unknown command "${words[0]}". See brine-master --help.`);
  const config = loadMasterConfig(resolveConfigDir(options["config-dir"]));
  const level = options["log-level"] ?? config.settings.log_level;
  return runService("master", { level, warnings: config.warnings }, (log, signal) =>
    runMaster(config, log, signal),
  );
}
