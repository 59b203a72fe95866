import { Registry } from "../../libs/execution/index.ts";
import { modules } from "../../libs/modules/index.ts";
import { runCheckWorker } from "../../libs/states/index.ts";

/** The master's child, which renders highstates for `brine-run state.check`. It ends when the master does. */
export function main(): Promise<number> {
  runCheckWorker(new Registry(modules));
  return new Promise(() => undefined);
}
