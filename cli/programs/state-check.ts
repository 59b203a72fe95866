import { Registry } from "../../libs/execution/index.ts";
import { modules } from "../../libs/modules/index.ts";
import { runCheckWorker } from "../../libs/states/index.ts";
import { EXIT } from "../exit.ts";

/** The master's child, which renders highstates for `brine-run state.check`. It ends when the master does. */
export async function main(): Promise<number> {
  await runCheckWorker(new Registry(modules));
  return EXIT.ok;
}
