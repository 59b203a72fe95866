import { runPillarWorker } from "../../libs/pillar/pool/worker.ts";
import { EXIT } from "../exit.ts";

/** The master's child, which compiles pillar. It ends when the master does. */
export async function main(): Promise<number> {
  await runPillarWorker();
  return EXIT.ok;
}
