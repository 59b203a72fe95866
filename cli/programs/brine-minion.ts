import { setFlagsFromString } from "node:v8";
import { loadMinionConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { runMinion } from "../../services/minion/index.ts";
import { CONFIG_OPTION, LOG_OPTION } from "../common-options.ts";
import { parseCommandLine, UsageError } from "../parser.ts";
import { runService, takeReadyNotifier } from "../service.ts";

const BRINE_MINION = {
  name: "brine-minion",
  usage: "[options] [join FILE]\n\nRuns a minion in the foreground. join makes this host known to a master.",
  options: {
    ...CONFIG_OPTION,
    ...LOG_OPTION,
    join: { type: "string", describe: "Install this join file, then run" },
    id: { type: "string", describe: "The id to join with (default: the config's, else the host's name)" },
  },
  examples: [
    ["brine-minion join join.json --id web01", "Make a key, and print the fingerprint to accept"],
    ["brine-minion --join join.json", "Join and run in one command"],
  ],
} as const;

const LEAN_V8 = [
  // Under a stream of jobs V8 would let its heap grow by tens of megabytes, to collect it less often.
  "--semi-space-growth-factor=1",
  "--optimize-for-size",
  // Each compiler takes megabytes once it is used, so the work of a start must not be enough to wake one.
  "--interrupt-budget=2000000",
  "--baseline-batch-compilation-threshold=1000000",
];

/** V8 first tidies an idle heap after about ten seconds. */
const FIRST_TIDYING_WITHIN_MS = 20_000;

function keepV8Lean(): void {
  for (const flag of LEAN_V8) setFlagsFromString(flag);
  // Most code that a start compiles is never run again, but V8 drops it only after more collections than an idle heap gets.
  setFlagsFromString("--stress-flush-code");
  setTimeout(() => setFlagsFromString("--no-stress-flush-code"), FIRST_TIDYING_WITHIN_MS).unref();
}

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BRINE_MINION, argv);
  const configDir = resolveConfigDir(options["config-dir"]);
  const [command, file] = words;
  if (command === "join") {
    if (file === undefined || words.length > 2 || options.join !== undefined)
      throw new UsageError("join takes one file: join.json, from the master's config folder.");
    return (await import("../setup/join.ts")).joinFleet(configDir, file, options.id);
  }
  if (command !== undefined) throw new UsageError(`Unknown command "${command}". See brine-minion --help.`);
  if (options.join !== undefined)
    await (await import("../setup/join.ts")).installJoinFile(configDir, options.join, options.id);
  else if (options.id !== undefined) throw new UsageError("--id goes with join or --join.");
  keepV8Lean();
  const config = loadMinionConfig(configDir);
  const level = options["log-level"] ?? config.settings.log_level;
  const notifyReady = takeReadyNotifier();
  return runService("minion", { level, warnings: config.warnings }, (log, signal) =>
    runMinion(config, log, signal, notifyReady),
  );
}
