import type { CommandLine } from "../command-line.ts";
import {
  ARGUMENT_OPTIONS,
  LINK_OPTION,
  OPERATOR_OPTIONS,
  UNSUPPORTED_EVERYWHERE,
} from "../common-options.ts";
import type { OptionValues } from "../parser.ts";
import { OUTPUT_OPTIONS } from "../terminal/output-options.ts";

function targetFlag(letter: string, describe: string) {
  return {
    group: "Targeting (the default is a glob on ids):",
    type: "flag",
    alias: [letter],
    describe,
  } as const;
}

/** Each is named as its target type, with a dash for the underscore. */
export const TARGET_FLAGS = {
  pcre: targetFlag("E", "A regular expression on ids"),
  list: targetFlag("L", "Ids, parted by commas or spaces"),
  grain: targetFlag("G", "GRAIN:GLOB"),
  "grain-pcre": targetFlag("P", "GRAIN:REGEX"),
  pillar: targetFlag("I", "KEY:GLOB"),
  "pillar-pcre": targetFlag("J", "KEY:REGEX"),
  ipcidr: targetFlag("S", "An address or a subnet"),
  nodegroup: targetFlag("N", "A nodegroup from the master config"),
  compound: targetFlag("C", "Terms joined by and, or and not"),
};

const [TARGETING, JOB, ROLLOUT, REPORT, SHELL] = [
  TARGET_FLAGS.list.group,
  "The job:",
  "Rollouts:",
  "What is shown:",
  "Your shell:",
];

/** Shared with `brine-run jobs.follow`. */
export const REPORT_OPTIONS = {
  static: {
    group: REPORT,
    type: "flag",
    alias: ["s"],
    describe: "Print all returns at the end, as one document",
  },
  verbose: {
    group: REPORT,
    type: "flag",
    alias: ["v"],
    describe: "Announce the jid, and name minions in the summary",
  },
  "show-jid": { group: REPORT, type: "flag", describe: "Print the jid first" },
  summary: { group: REPORT, type: "flag", describe: "Print counts at the end" },
  "hide-timeout": { group: REPORT, type: "flag", describe: "Don't print minions that did not return" },
  "show-timeout": { group: REPORT, type: "flag", describe: "Print them (the default)" },
  progress: {
    group: REPORT,
    type: "flag",
    alias: ["p"],
    describe: "Print counts at the end, as --summary does",
  },
} as const;

const OPTIONS = {
  ...TARGET_FLAGS,
  delimiter: {
    group: TARGETING,
    type: "string",
    describe: "What parts the keys in -G, -P, -I and -J (default :)",
  },
  subset: { group: TARGETING, type: "number", describe: "Run on this many of the matches, chosen at random" },
  "preview-target": { group: TARGETING, type: "flag", describe: "List the minions that match; run nothing" },
  "explain-target": {
    group: TARGETING,
    type: "flag",
    describe: "Say why each minion matches or not; run nothing",
  },
  timeout: {
    group: JOB,
    type: "number",
    alias: ["t"],
    describe: "Seconds that a minion has to start (default 5)",
  },
  "job-timeout": { group: JOB, type: "number", describe: "Kill the job on a minion after this many seconds" },
  "queue-for": {
    group: JOB,
    type: "number",
    describe: "Also run on minions that connect within this many seconds",
  },
  async: { group: JOB, type: "flag", describe: "Print the jid, and don't wait" },
  "args-separator": {
    group: JOB,
    type: "string",
    describe: "What parts a compound command's arguments (default ,)",
  },
  doc: {
    group: JOB,
    type: "flag",
    alias: ["d", "documentation"],
    describe: "Show documentation: -d [TARGET [NAME]]",
  },
  batch: {
    group: ROLLOUT,
    type: "string",
    alias: ["b", "batch-size"],
    describe: "How many run at once: 5, 10%, or a ramp such as 1,10%,50%",
  },
  "batch-wait": {
    group: ROLLOUT,
    type: "number",
    describe: "Seconds before a finished minion's place is reused",
  },
  failhard: { group: ROLLOUT, type: "flag", describe: "Skip the rest after the first error" },
  "max-errors": {
    group: ROLLOUT,
    type: "number",
    describe: "Skip the rest once this many minions have erred",
  },
  "batch-safe-limit": { group: ROLLOUT, type: "number", describe: "Use a batch if at least this many match" },
  "batch-safe-size": { group: ROLLOUT, type: "string", describe: "The size of that batch (default 8)" },
  ...REPORT_OPTIONS,
  stream: {
    group: REPORT,
    type: "flag",
    describe: "Show commands' output live, each line after its minion's id",
  },
  ...OUTPUT_OPTIONS,
  completion: {
    group: SHELL,
    type: "string",
    choices: ["bash", "zsh"],
    describe: "Print a completion script",
  },
  "link-salt-names": { ...LINK_OPTION["link-salt-names"], group: SHELL },
  ...ARGUMENT_OPTIONS,
  ...OPERATOR_OPTIONS,
} as const;

export type BrineOptions = OptionValues<typeof OPTIONS>;

export const BRINE: CommandLine<typeof OPTIONS> = {
  name: "brine",
  usage: "[options] TARGET FUNCTION [ARGUMENT...]\n\nRuns a function on the minions that TARGET selects.",
  options: OPTIONS,
  unsupported: {
    ...UNSUPPORTED_EVERYWHERE,
    "-R --range": "Use a nodegroup (-N) or a list (-L).",
    "-H --hosts": "List minions with brine-run manage.status.",
    "--metadata": "A job records its user, target and arguments only.",
    "--config-dump": "Read the files in the config folder.",
  },
  examples: [
    ["brine '*' test.ping", "Who answers?"],
    ["brine -C 'G@os:Debian and not web*' cmd.run 'uptime'", "Run a command on a compound target"],
    ["brine -N patch-normal --explain-target", "Why is each minion in or out?"],
    [
      "brine -b 1,10%,50% --max-errors 3 'web*' state.apply",
      "Roll out in stages, and stop at the third error",
    ],
    ["brine --async --queue-for 3600 '*' pkg.upgrade", "Also reach hosts that come back within an hour"],
    ["brine --static --out=json '*' grains.item os", "One JSON document, for a script"],
  ],
  suggest: async (typed) => (await import("../shell/suggestions.ts")).forBrine(typed),
};
