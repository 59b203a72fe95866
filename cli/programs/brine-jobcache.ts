import { loadMasterConfig, type MasterConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { printableJson, printableLine } from "../../libs/output/printable.ts";
import { isoTime } from "../../libs/protocol/index.ts";
import { type HistoryStatus, readStatus, rebuild, runJobcache } from "../../services/jobcache/index.ts";
import { CONFIG_OPTION, LOG_OPTION } from "../common-options.ts";
import { EXIT } from "../exit.ts";
import { parseCommandLine, UsageError } from "../parser.ts";
import { runService } from "../service.ts";

const COMMAND = {
  name: "brine-jobcache",
  usage: "[options] [status | rebuild]\n\nKeeps the job history in PostgreSQL, and answers queries about it.",
  options: {
    ...CONFIG_OPTION,
    ...LOG_OPTION,
    out: { type: "string", choices: ["text", "json"], describe: "How status and rebuild print their result" },
  },
  examples: [
    ["brine-jobcache", "Run the service in the foreground"],
    ["brine-jobcache status --out=json", "Show how far the history lags, and the events set aside"],
    ["brine-jobcache rebuild", "Project the log again; history older than the log is kept"],
  ],
} as const;

const PROGRESS_EVERY_MS = 1000;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(COMMAND, argv);
  const [action] = words;
  if (words.length > 1 || (action !== undefined && action !== "status" && action !== "rebuild"))
    throw new UsageError(
      `"${words.join(" ")}" is not a command. Give status, rebuild, or none to run the service.`,
    );
  if (action === undefined && options.out) throw new UsageError("--out goes with status or rebuild.");
  const config = loadMasterConfig(resolveConfigDir(options["config-dir"]));
  if (action === undefined) {
    const logging = { level: options["log-level"] ?? config.settings.log_level, warnings: config.warnings };
    return runService(COMMAND.name, logging, (log, signal) => runJobcache(config, log, signal));
  }
  const { data, lines } = action === "status" ? report(await readStatus(config)) : await runRebuild(config);
  const text = options.out === "json" ? printableJson(JSON.stringify(data, null, 2)) : lines.join("\n");
  process.stdout.write(`${text}\n`);
  return EXIT.ok;
}

interface Report {
  readonly data: object;
  readonly lines: string[];
}

function report({
  database,
  projecting,
  sequence,
  time,
  lag,
  setAside,
  setAsideEvents,
}: HistoryStatus): Report {
  const events = setAsideEvents.map((event) => ({ ...event, time: isoTime(event.time) }));
  return {
    data: {
      database,
      projecting,
      sequence,
      time: sequence === 0 ? null : isoTime(time),
      lag: lag ?? { events: 0, seconds: 0 },
      set_aside: setAside,
      set_aside_events: events,
    },
    lines: [
      `Database:   ${database}`,
      `Jobcache:   ${projecting ? "projecting" : "none is projecting; start brine-jobcache"}`,
      `Projected:  ${sequence === 0 ? "nothing yet" : `up to event ${sequence}, logged at ${isoTime(time)}`}`,
      `Lag:        ${lag ? `${lag.events} events, the oldest ${lag.seconds} s old` : "none"}`,
      `Set aside:  ${setAside}${setAside > events.length ? " (all are in the view brine.set_aside)" : ""}`,
      ...events.map((event) =>
        printableLine(`  ${event.sequence} ${event.time} ${event.subject}: ${event.problem}`),
      ),
    ],
  };
}

async function runRebuild(config: MasterConfig): Promise<Report> {
  let shownAt = Number.NEGATIVE_INFINITY;
  const { events, jobs, presenceRebuilt, setAside } = await rebuild(config, (progress) => {
    if (progress.events < progress.total && performance.now() - shownAt < PROGRESS_EVERY_MS) return;
    shownAt = performance.now();
    const percent = progress.total === 0 ? 100 : Math.floor((100 * progress.events) / progress.total);
    process.stderr.write(`Rebuilding: ${progress.events} of ${progress.total} events (${percent}%)\n`);
  });
  return {
    data: { events, jobs, presence_rebuilt: presenceRebuilt, set_aside: setAside },
    lines: [
      `Rebuilt ${jobs} published jobs from ${events} events, with ${setAside} set aside. Older jobs were kept.`,
      ...(presenceRebuilt
        ? []
        : ["Minions and presence were kept as they are: the log holds only part of them."]),
    ],
  };
}
