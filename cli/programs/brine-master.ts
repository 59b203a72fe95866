import { loadMasterConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { runMaster } from "../../services/master/index.ts";
import { CONFIG_OPTION, LOG_OPTION } from "../common-options.ts";
import { parseCommandLine, UsageError } from "../parser.ts";
import { runService } from "../service.ts";
import { CHECK_SALT_OPTIONS, INIT_OPTIONS, ROTATE_OPTIONS, refuseOptions } from "../setup/options.ts";

const BRINE_MASTER = {
  name: "brine-master",
  usage: `[options] [COMMAND]

With no command, runs a master in the foreground.

check-salt [DIR]: tells which minions of the Salt master in /etc/salt, or DIR, would run whole
init: sets a fleet up, renews its files, or grows it to a cluster
backup FILE: saves the log, keys, config, roots and history, while all runs
restore FILE: sets this host up from a backup
rotate begin, rotate status, rotate finish: replace the signing keys and the CA`,
  options: { ...CONFIG_OPTION, ...LOG_OPTION, ...INIT_OPTIONS, ...ROTATE_OPTIONS, ...CHECK_SALT_OPTIONS },
  examples: [
    ["brine-master check-salt", "On a Salt master: rank what stands in the way of a move"],
    ["brine-master init --host brine.example.com", "Write keys, certificates, the join file and units"],
    ["brine-master init --cluster a,b,c --postgres postgres://brine@db/brine", "The same for three brokers"],
    ["brine-master backup /var/backups/brine.tgz", "Back up, with no downtime"],
  ],
} as const;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BRINE_MASTER, argv);
  const configDir = resolveConfigDir(options["config-dir"]);
  const command = words.join(" ");
  const [verb, file] = words;
  if (command !== "rotate finish")
    refuseOptions(options, Object.keys(ROTATE_OPTIONS), "brine-master rotate finish");
  if (verb !== "check-salt")
    refuseOptions(options, Object.keys(CHECK_SALT_OPTIONS), "brine-master check-salt");
  if (command === "init") return (await import("../setup/init.ts")).init(configDir, options);
  if (verb !== "restore") refuseOptions(options, Object.keys(INIT_OPTIONS), "brine-master init");
  if (verb === "check-salt") {
    if (words.length > 2) throw new UsageError("check-salt takes one folder. Choose minions with --target.");
    const { checkSaltCommand } = await import("../setup/check-salt.ts");
    return checkSaltCommand(file ?? options["config-dir"] ?? "/etc/salt", options);
  }
  if (verb === "backup" || verb === "restore") {
    if (!file || words.length > 2) throw new UsageError(`${verb} takes one file, such as brine-backup.tgz.`);
    if (verb === "backup") return (await import("../setup/backup.ts")).backUp(configDir, file);
    return (await import("../setup/restore.ts")).restore(configDir, file, options);
  }
  if (verb === "rotate") {
    const { beginRotation, finishRotation, showRotation } = await import("../setup/rotate.ts");
    if (command === "rotate begin") return beginRotation(configDir);
    if (command === "rotate status") return showRotation(configDir);
    if (command === "rotate finish") return finishRotation(configDir, options.force);
    throw new UsageError("rotate takes begin, status or finish.");
  }
  if (words.length > 0) throw new UsageError(`Unknown command "${command}". See brine-master --help.`);
  const config = loadMasterConfig(configDir);
  const level = options["log-level"] ?? config.settings.log_level;
  return runService("master", { level, warnings: config.warnings }, (log, signal) =>
    runMaster(config, log, signal),
  );
}
