import { Sandbox } from "../../infra/sandbox/index.ts";
import { EXIT } from "../exit.ts";
import { parseCommandLine, UsageError } from "../parser.ts";

const BRINE_DEV = {
  name: "brine-dev",
  usage:
    "up|down|status DIR [options]\n       brine-dev start|stop DIR NAME\n\nRuns a whole fleet on loopback.",
  options: {
    database: {
      type: "string",
      choices: ["postgres", "embedded"],
      describe: "With up: default is postgres, if it is installed",
    },
    simulate: { type: "number", describe: "With up: add this many minions, which share a few processes" },
    cluster: { type: "flag", describe: "With a first up: three brokers and a replicated log" },
    standby: { type: "flag", describe: "With up: a second master and jobcache" },
    out: {
      type: "string",
      alias: ["output"],
      choices: ["json", "text"],
      describe: "With status: the format",
    },
  },
  examples: [
    [
      "brine-dev up fleet --simulate 3",
      "Start a fleet; DIR/fleet.yaml lists minions with processes of their own",
    ],
    ["brine-dev stop fleet minion-web01", "Stop broker, database, master, jobcache, api or minion-ID"],
  ],
} as const;

const WORDS_AFTER_DIR: Record<string, number> = { up: 0, down: 0, status: 0, start: 1, stop: 1 };
const MAX_SIMULATED = 99_999;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BRINE_DEV, argv);
  const [command = "", dir = "", name = ""] = words;
  if (words.length !== 2 + (WORDS_AFTER_DIR[command] ?? Number.NaN))
    throw new UsageError(`Usage: brine-dev ${BRINE_DEV.usage}`);
  const { simulate, database, cluster, standby } = options;
  if (command !== "up" && (simulate !== undefined || database || cluster || standby))
    throw new UsageError("That option goes only with up.");
  if (simulate !== undefined && !(Number.isInteger(simulate) && simulate >= 0 && simulate <= MAX_SIMULATED)) {
    throw new UsageError(`--simulate takes a whole number up to ${MAX_SIMULATED}.`);
  }
  const say = (line: string): void => void process.stderr.write(`${line}\n`);
  const sandbox = new Sandbox(dir, say);
  if (command === "up") {
    const count = await sandbox.up(options);
    const hint =
      count === 0
        ? `List some in ${dir}/fleet.yaml, or add --simulate N.`
        : `Try: brine -c ${dir} '*' test.ping`;
    say(`The sandbox is up, with ${count} ${count === 1 ? "minion" : "minions"}. ${hint}`);
  } else if (command === "status") printStatus(sandbox, options.out);
  else if (command === "down") await sandbox.down();
  else await sandbox[command === "start" ? "start" : "stop"](name);
  await sandbox.close();
  return EXIT.ok;
}

function printStatus(sandbox: Sandbox, format: string | undefined): void {
  const status = sandbox.status();
  const rows = [
    ...Object.entries(status.processes).map(([name, pid]) => [
      name,
      pid === null ? "stopped" : `running, pid ${pid}`,
    ]),
    ["bus", status.brokers.join(" ")],
    ["postgres", status.postgres ?? "embedded"],
    ...(status.api ? [["api url", status.api]] : []),
  ];
  const text =
    format === "json"
      ? JSON.stringify(status, null, 2)
      : rows.map(([name = "", state]) => `${name.padEnd(24)} ${state}`).join("\n");
  process.stdout.write(`${text}\n`);
}
