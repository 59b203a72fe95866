import {
  anyValue,
  defineFunction,
  type ExecutionModule,
  type ModuleList,
  text,
  withDefault,
} from "../execution/index.ts";
import { runnerCall, runnerSignature } from "../modules/common/runner-call.ts";
import type { Dict, Value } from "../python/index.ts";
import type { Conductor } from "./messages.ts";
import { waitForEvent } from "./steps/events.ts";
import { runFunction, state } from "./steps/jobs.ts";
import { parallelRunners, runner, wheel } from "./steps/runners.ts";

export type RunOnMaster = (fun: string, args: readonly Value[], kwargs: Dict) => Promise<Value>;

/** The modules that only an orchestration has, and `askingModules`. */
export function masterModules(conductor: Conductor): ModuleList {
  const run: RunOnMaster = async (fun, args, kwargs) =>
    (await conductor.runRunner(undefined, { fun, args: [...args], kwargs })).value;
  const states = {
    state,
    function: runFunction,
    runner,
    wheel,
    parallel_runners: parallelRunners,
    wait_for_event: waitForEvent,
  };
  return { salt: { states: async () => ({ states }) }, ...askingModules(run) };
}

/** The modules whose functions ask the master, in place of a minion. */
export function askingModules(run: RunOnMaster): ModuleList {
  const anyRunner = defineFunction({
    doc: "Runs a function of brine-run, with the rights of the orchestration's steps or of the reactor.",
    mode: "isolated",
    ...runnerSignature,
    run: (named, _context, surplus) => run(...runnerCall(named, surplus)),
  });
  const mine: ExecutionModule = {
    get: defineFunction({
      doc: "Reads the mine, as the runner mine.get does.",
      mode: "isolated",
      params: { tgt: anyValue, fun: anyValue, tgt_type: withDefault(text, "glob") },
      run: ({ tgt, fun, tgt_type }) => run("mine.get", [tgt, fun, tgt_type], new Map()),
    }),
  };
  return {
    saltutil: { functions: async () => ({ functions: { runner: anyRunner, wheel: anyRunner } }) },
    mine: { functions: async () => ({ functions: mine }) },
  };
}
