import type { CommandLine } from "../command-line.ts";
import { ARGUMENT_OPTIONS, HOST_OPTIONS, LINK_OPTION, UNSUPPORTED_EVERYWHERE } from "../common-options.ts";
import type { OptionValues } from "../parser.ts";
import { OUTPUT_OPTIONS } from "../terminal/output-options.ts";

const group = "Accepted for Salt's scripts, with nothing to change here:";

const OPTIONS = {
  local: { type: "flag", describe: "Use this host's own file_roots and pillar_roots, and no master" },
  "no-return-event": { type: "flag", describe: "Leave the call out of the job history" },
  "retcode-passthrough": { type: "flag", describe: "Exit with the function's own retcode" },
  grains: { type: "flag", alias: ["g"], describe: "Show this host's grains" },
  doc: { type: "flag", alias: ["d", "documentation"], describe: "Describe all functions, or those named" },
  ...LINK_OPTION,
  metadata: { type: "flag", describe: "Also show the function, the id and the retcode" },
  id: { type: "string", describe: "Use this minion id" },
  master: { type: "string", describe: "Use this broker's address" },
  "file-root": { type: "strings", describe: "With --local: a folder of states and files" },
  "pillar-root": { type: "strings", describe: "With --local: a folder of pillar files" },
  "module-dirs": { type: "strings", alias: ["m"], describe: "Folders of your own modules, parted by commas" },
  cachedir: { type: "string", describe: "Use this cache folder" },
  timeout: { group, type: "number", alias: ["t"], describe: "A master that is away is reported at once" },
  "refresh-grains-cache": { group, type: "flag", describe: "Grains are always read afresh" },
  ...OUTPUT_OPTIONS,
  ...ARGUMENT_OPTIONS,
  ...HOST_OPTIONS,
} as const;

export type CallChoices = OptionValues<typeof OPTIONS>;

export const BRINE_CALL: CommandLine<typeof OPTIONS> = {
  name: "brine-call",
  usage:
    "[options] FUNCTION [ARGUMENT...]\n\nRuns a function on this host, whether or not its minion is running.",
  options: OPTIONS,
  unsupported: {
    ...UNSUPPORTED_EVERYWHERE,
    "--proxyid": "Brine has no proxy minions.",
    "--states-dir": "Set states_dirs in the config file.",
    "--set-metadata": "A call is not a job, and is never recorded.",
    "--skip-grains": "Grains take only milliseconds here; leave it out.",
  },
  examples: [
    ["brine-call grains.item os osrelease", "Read two grains"],
    ["brine-call state.apply test=True", "What would the master's states change here?"],
    [
      "brine-call --local --file-root states --pillar-root pillar state.apply web",
      "Apply a state with no master",
    ],
    ["brine-call -d cmd.run", "Read a function's documentation"],
  ],
  async suggest(typed) {
    if (typed.option !== undefined || typed.words.length > 0) return [];
    return (await import("../shell/suggestions.ts")).functionNames(typed);
  },
};
