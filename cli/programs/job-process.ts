import { runJobProcess } from "../../services/minion/index.ts";
import { EXIT } from "../exit.ts";

/** The minion's child, which runs one isolated job. */
export async function main(): Promise<number> {
  await runJobProcess();
  return EXIT.ok;
}
