import { OUTPUTTERS, STATE_OUTPUT_MODES } from "../../libs/output/index.ts";
import type { OptionValues } from "../parser.ts";

const group = "Output:";

export const OUTPUT_OPTIONS = {
  out: { group, type: "string", alias: ["output"], choices: OUTPUTTERS, describe: "How to print the result" },
  "out-indent": {
    group,
    type: "number",
    alias: ["output-indent"],
    describe: "Spaces to indent JSON and YAML by; -1 gives one line",
  },
  "out-file": { group, type: "string", alias: ["output-file"], describe: "Write the result to this file" },
  "out-file-append": {
    group,
    type: "flag",
    alias: ["output-file-append"],
    describe: "Add to that file instead of replacing it",
  },
  "no-color": { group, type: "flag", alias: ["no-colour"], describe: "Never use colour" },
  "force-color": { group, type: "flag", alias: ["force-colour"], describe: "Use colour even off a terminal" },
  "state-output": {
    group,
    type: "string",
    alias: ["state_output"],
    choices: STATE_OUTPUT_MODES,
    describe: "How much to show of each state",
  },
  "state-verbose": {
    group,
    type: "string",
    alias: ["state_verbose"],
    describe: "False hides states that succeeded with no changes",
  },
  "output-diff": { group, type: "flag", describe: "Show only states that changed or failed" },
} as const;

export type OutputChoices = OptionValues<typeof OUTPUT_OPTIONS>;
