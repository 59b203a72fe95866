import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { build } from "esbuild";
import type { Json } from "../../libs/python/index.ts";
import type { Request } from "./local-handler.ts";

/** The test's side of `throwaway-agent.ts`. */

export async function buildAgent(outfile: string): Promise<void> {
  const entryPoints = [join(import.meta.dirname, "throwaway-agent.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", logLevel: "error" });
}

/** Fails the request that a crashed agent leaves unanswered. */
export function reportEnd(agent: ChildProcess): void {
  let said = "";
  agent.stderr?.on("data", (text) => {
    said += text;
  });
  agent.once(
    "exit",
    (code) => code && agent.emit("message", { error: `The agent ended with code ${code}. ${said}` }),
  );
}

export async function askAgent(agent: ChildProcess, request: Request): Promise<Json> {
  agent.send(request);
  const [reply] = await once(agent, "message");
  if ("error" in reply) throw new Error(reply.error);
  return reply.value;
}
