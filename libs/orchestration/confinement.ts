import { ExecutionError, type ModuleList } from "../execution/index.ts";
import type { StateCall } from "../states/index.ts";

/** What a run is left with when its user may command the fleet, but not the master's host. */

const REMEDY = "That takes an admin, or an orchestration that a rule grants by name.";

/** Why the state may not run, if so. */
export function confinementOf({ chunk: { module, fun }, globals }: StateCall): string | undefined {
  if (module !== "salt" && module !== "test")
    return `${module}.${fun} would run on the master's host, as the master's user. ${REMEDY}`;
  const guard = (["onlyif", "unless", "creates", "check_cmd"] as const).find(
    (name) => [globals[name] ?? []].flat().length > 0,
  );
  return guard && `The step's ${guard} would run on the master's host, as the master's user. ${REMEDY}`;
}

export function refuseCommand(): never {
  throw new ExecutionError(`A command would run on the master's host, as the master's user. ${REMEDY}`);
}

/** Templates and slots keep the functions that only compute. */
export function confinedModules(modules: ModuleList): ModuleList {
  return Object.fromEntries(
    Object.entries(modules).map(([name, { pure, states }]) => [name, { pure, states }]),
  );
}
