import { resolve } from "node:path";
import { counted, formatOutput, printableLine } from "../../libs/output/index.ts";
import { fromPlain } from "../../libs/python/index.ts";
import { TargetError } from "../../libs/targeting/index.ts";
import { checkSalt, type SaltReport } from "../../services/master/index.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { OptionValues } from "../parser.ts";
import { untilInterrupted } from "../terminal/interruption.ts";
import { Terminal } from "../terminal/terminal.ts";
import type { CHECK_SALT_OPTIONS } from "./options.ts";

/** `brine-master check-salt` */
export async function checkSaltCommand(
  folder: string,
  options: OptionValues<typeof CHECK_SALT_OPTIONS>,
): Promise<number> {
  const terminal = new Terminal();
  const stop = new AbortController();
  const run = async (): Promise<number> => {
    const report = await checkSalt({
      configDir: resolve(folder),
      cacheDir: options.cache,
      target: options.target,
      signal: stop.signal,
      onProgress: (done, all) =>
        terminal.setStatus(terminal.isInteractive ? `Checked ${done} of ${all}` : ""),
    });
    terminal.writeLine(options.out ? formatOutput(fromPlain(report), options.out) : layOut(report));
    return report.blocked.length + report.undecided.length > 0 ? EXIT.failed : EXIT.ok;
  };
  try {
    return await untilInterrupted(run, (exitCode) => exitCode);
  } catch (error) {
    throw error instanceof TargetError ? new ExitError(EXIT.badTarget, error.message) : error;
  } finally {
    stop.abort();
    terminal.close();
  }
}

function layOut(report: SaltReport): string {
  const { whole, blocked, undecided } = report;
  const all = whole.length + blocked.length + undecided.length;
  const about = (text: string, { count, minions }: { count: number; minions: string[] }, more = "") => [
    text.replace(/\s*\n\s*/g, " "),
    `    ${counted(count, "minion")}${more}: ${minions.join(", ")}${count > minions.length ? ", …" : ""}`,
  ];
  const inOneLine = (names: string[]) => (names.length > 0 ? [names.join(", ")] : []);
  const sections: [string, string[]][] = [
    ["Would run whole", inOneLine(whole)],
    [
      "What blocks the rest, the widest first",
      report.blockers.flatMap((each, at) =>
        about(`${at + 1}. ${each.blocker}`, each, ` (with those above, it frees ${each.freed})`),
      ),
    ],
    ["What could not be judged here", report.doubts.flatMap((each) => about(each.doubt, each))],
    [
      "States that fail alone, as they do in Salt",
      report.fails_in_salt_too.flatMap((each) => about(each.fault, each)),
    ],
    [
      "Pillar keys that differ from Salt's cache, which may be old",
      report.pillar_differs.flatMap((each) => about(each.key, each)),
    ],
    [
      "Config keys that Brine ignores",
      Object.entries(report.ignored_keys).map(([file, keys]) => `${file}: ${keys.join(", ")}`),
    ],
    ["Calls that need the minion, and got a placeholder", inOneLine(Object.keys(report.not_evaluated))],
    ["Arguments that do nothing, in Salt too", inOneLine(Object.keys(report.ignored_arguments))],
    ["Warnings", report.warnings.map((warning) => warning.replace(/\n.*/s, ""))],
  ];
  return [
    `${whole.length} of ${counted(all, "minion")} would run whole. Blocked: ${blocked.length}. Undecided: ${undecided.length}.`,
    ...sections
      .filter(([, lines]) => lines.length > 0)
      .map(([title, lines]) => [`${title}:`, ...lines.map((line) => `  ${printableLine(line)}`)].join("\n")),
  ].join("\n\n");
}
