import { runJobProcess } from "../../services/minion/index.ts";
import { EXIT } from "../exit.ts";

// Most of its jobs are state runs, and code that it starts with loads far faster than the sixty chunks that it would be.
export { states as fileStates } from "../../libs/modules/file/states.ts";
export { functions as stateFunctions } from "../../libs/modules/state/functions.ts";
export { applyStates } from "../../libs/states/index.ts";

/** The minion's child, which runs one isolated job. */
export async function main(): Promise<number> {
  await runJobProcess();
  return EXIT.ok;
}
