import { runPillarWorker } from "../../libs/pillar/pool/worker.ts";

/** The master's child, which compiles pillar. It ends when the master does. */
export function main(): Promise<number> {
  runPillarWorker();
  return new Promise(() => undefined);
}
