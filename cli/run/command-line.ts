import type { CommandLine } from "../command-line.ts";
import { ARGUMENT_OPTIONS, OPERATOR_OPTIONS, UNSUPPORTED_EVERYWHERE } from "../common-options.ts";
import { REPORT_OPTIONS } from "../job/command-line.ts";
import type { OptionValues } from "../parser.ts";
import { OUTPUT_OPTIONS } from "../terminal/output-options.ts";

const OPTIONS = {
  doc: {
    type: "flag",
    alias: ["d", "documentation"],
    describe: "Describe the functions, or those of one name",
  },
  timeout: {
    type: "number",
    alias: ["t"],
    describe: "Seconds to wait for a function that the master runs; for jobs.retry, as in brine",
  },
  async: {
    type: "flag",
    describe: "For jobs.retry and state.orchestrate: print the new jid, and don't wait",
  },
  quiet: { type: "flag", describe: "Print no result" },
  ...REPORT_OPTIONS,
  ...OUTPUT_OPTIONS,
  ...ARGUMENT_OPTIONS,
  ...OPERATOR_OPTIONS,
} as const;

export type BrineRunOptions = OptionValues<typeof OPTIONS>;

export const BRINE_RUN: CommandLine<typeof OPTIONS> = {
  name: "brine-run",
  usage:
    "[options] FUNCTION [ARGUMENT...]\n\nAsks about jobs, minions and pillar. With no function, it lists them all.\n" +
    'The options under "What is shown" are for jobs.follow and jobs.retry.',
  options: OPTIONS,
  unsupported: {
    ...UNSUPPORTED_EVERYWHERE,
    "--jid": "The master chooses each jid, and only an orchestration is a job.",
    "--skip-grains": "No grains are loaded here; leave it out.",
  },
  examples: [
    ["brine-run manage.status", "Who is connected?"],
    ["brine-run jobs.lookup_jid 20260102030405000000", "What did a job return?"],
    [
      "brine-run jobs.explain 20260102030405000000 web01",
      "Why was web01 on the roster or off it, and what happened?",
    ],
    ["brine-run jobs.retry 20260102030405000000", "Run it on those that it never reached"],
    ["brine-run state.orchestrate orch.deploy", "Run steps across minions, in order"],
    ["brine-run state.event 'brine/job/*/ret/*'", "Watch returns arrive"],
  ],
  suggest: async (typed) => (await import("./suggestions.ts")).forBrineRun(typed),
};
