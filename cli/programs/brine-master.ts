import { loadMasterConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { runMaster } from "../../services/master/index.ts";
import { CONFIG_OPTION, LOG_OPTION } from "../common-options.ts";
import { parseCommandLine, UsageError } from "../parser.ts";
import { runService } from "../service.ts";
import { INIT_OPTIONS, refuseOptions } from "../setup/options.ts";

const BRINE_MASTER = {
  name: "brine-master",
  usage: "[options] [init]\n\nRuns a master in the foreground. init sets a fleet up, or renews its files.",
  options: { ...CONFIG_OPTION, ...LOG_OPTION, ...INIT_OPTIONS },
  examples: [
    ["brine-master init --host brine.example.com", "Write keys, certificates, the join file and units"],
    ["brine-master init --cluster a,b,c --postgres postgres://brine@db/brine", "The same for three brokers"],
  ],
} as const;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BRINE_MASTER, argv);
  const configDir = resolveConfigDir(options["config-dir"]);
  const command = words.join(" ");
  if (command === "init") return (await import("../setup/init.ts")).init(configDir, options);
  if (words.length > 0) throw new UsageError(`Unknown command "${command}". See brine-master --help.`);
  refuseOptions(options, Object.keys(INIT_OPTIONS), "brine-master init");
  const config = loadMasterConfig(configDir);
  const level = options["log-level"] ?? config.settings.log_level;
  return runService("master", { level, warnings: config.warnings }, (log, signal) =>
    runMaster(config, log, signal),
  );
}
