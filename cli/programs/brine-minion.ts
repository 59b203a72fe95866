import { loadMinionConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { runMinion } from "../../services/minion/index.ts";
import { CONFIG_OPTION, LOG_OPTION } from "../common-options.ts";
import { parseCommandLine, UsageError } from "../parser.ts";
import { runService, takeReadyNotifier } from "../service.ts";

export const BRINE_MINION = {
  name: "brine-minion",
  usage: "[options]\n\nRuns a minion in the foreground.",
  options: { ...CONFIG_OPTION, ...LOG_OPTION },
} as const;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BRINE_MINION, argv);
  if (words.length > 0) throw new UsageError(`Unknown command "${words[0]}". See brine-minion --help.`);
  const config = loadMinionConfig(resolveConfigDir(options["config-dir"]));
  const level = options["log-level"] ?? config.settings.log_level;
  const notifyReady = takeReadyNotifier();
  return runService("minion", { level, warnings: config.warnings }, (log, signal) =>
    runMinion(config, log, signal, notifyReady),
  );
}
