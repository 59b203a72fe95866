import { MASTER_ID } from "../../../libs/orchestration/calls.ts";
import { dict, pythonStr, type Value } from "../../../libs/python/index.ts";
import type { Answer } from "./runner.ts";

/** What web interfaces read of the config. Any other key may hold a secret. */
const SHOWN_KEY = /^(saltgui_|state_|syndic_|cluster_id$|(nodegroups|reactor|order_masters|timeout)$)/;

export const configValues: Answer<"config.values"> = async (_named, { config }) => {
  const shown = Array.from(config.current().opts).filter(([key]) => SHOWN_KEY.test(pythonStr(key)));
  return { value: new Map<Value, Value>([["id", MASTER_ID], ...shown]) };
};

export function documentation(kind: "runner" | "wheel"): Answer<"doc.runner"> {
  return async () => {
    const { RUNNERS, runnerDoc } = await import("../../../libs/runners/index.ts");
    const { kindOfRunner } = await import("../../../libs/runners/runs.ts");
    const chosen = Array.from(RUNNERS).filter(([fun]) => kindOfRunner(fun) === kind);
    return { value: dict(Object.fromEntries(chosen.map(([fun, runner]) => [fun, runnerDoc(fun, runner)]))) };
  };
}
