import { runCheckWorker } from "../../libs/states/index.ts";
import { listFunctions } from "../../services/minion/index.ts";

/** The master's child, which renders highstates for `brine-run state.check`. It ends when the master does. */
export async function main(): Promise<number> {
  const functions = await listFunctions(new Map());
  runCheckWorker((name) => functions.has(name));
  return new Promise(() => undefined);
}
