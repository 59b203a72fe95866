import { serveEngine } from "../../libs/orchestration/engine.ts";
import { EXIT } from "../exit.ts";

/** The master's child, which renders one orchestration and runs its states. It ends when the master does. */
export async function main(): Promise<number> {
  await serveEngine();
  return EXIT.ok;
}
