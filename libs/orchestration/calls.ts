import { flag, mapping, optional, type Signature, text } from "../execution/index.ts";
import { exclusions, names } from "../modules/common/state-selectors.ts";
import { type Dict, dict, type Value } from "../python/index.ts";

/** The runners that start an orchestration. A command reads this file, so it imports no engine. */

const test = optional(flag);
const pillar = optional(mapping);
/** Orchestrations never wait for each other, so it changes nothing. */
const queue = optional(flag);
const saltenv = optional(text);
const pillarenv = optional(text);

export const FILES = {
  doc: "Runs the steps in these SLS files as one job, which any master can carry on.",
  params: { mods: names, saltenv, test, exclude: optional(exclusions), pillar, pillarenv },
};
export const SHOW = {
  doc: "Shows an orchestration's SLS files as rendered, and runs no step.",
  params: { mods: names, saltenv, test, queue, pillar, pillarenv },
};
export const SINGLE = {
  doc: "Runs one state function as an orchestration. Further keywords are its arguments.",
  params: { fun: text, name: text, test, queue, pillar },
  varkwargs: "kwargs",
};
export const HIGH = {
  doc: "Runs states given as data, in the form of a rendered SLS file, as an orchestration.",
  params: { data: mapping, test, queue, pillar },
};
export const RESUME = {
  doc: "Runs a failed or cancelled orchestration again as a new job, without the steps that succeeded.",
  params: { jid: text },
};

export const ORCHESTRATIONS = {
  "state.orch": FILES,
  "state.orch_show_sls": SHOW,
  "state.orchestrate": FILES,
  "state.orchestrate_high": HIGH,
  "state.orchestrate_resume": RESUME,
  "state.orchestrate_show_sls": SHOW,
  "state.orchestrate_single": SINGLE,
  "state.sls": FILES,
} satisfies Record<string, Signature & { doc: string }>;

export type OrchestrationName = keyof typeof ORCHESTRATIONS;

export function isOrchestration(fun: string): fun is OrchestrationName {
  return Object.hasOwn(ORCHESTRATIONS, fun);
}

export function declarationOf(fun: string): Signature | undefined {
  return isOrchestration(fun) ? ORCHESTRATIONS[fun] : undefined;
}

/** The master's id in results and templates. */
export const MASTER_ID = "master";

/** What the runner `fun` gives for a job that returned `value`, in Salt's shape. */
export function asRunnerResult(
  fun: string,
  { value, retcode }: { value: Value; retcode: number },
): { value: Dict; failed: boolean; outputter: "highstate" | undefined } {
  const [declaration, data] = [declarationOf(fun), dict({ [MASTER_ID]: value })];
  return {
    value: declaration === FILES ? dict({ data, outputter: "highstate", retcode }) : data,
    failed: retcode !== 0,
    outputter: declaration === SHOW && retcode === 0 ? undefined : "highstate",
  };
}
