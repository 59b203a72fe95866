import { serveRenderer } from "../../libs/reactor/engine.ts";
import { EXIT } from "../exit.ts";

/** The master's child, which renders reactor files. It ends when the master's term does. */
export async function main(): Promise<number> {
  await serveRenderer();
  return EXIT.ok;
}
