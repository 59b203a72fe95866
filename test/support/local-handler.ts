import { execFileSync } from "node:child_process";
import { type Dict, fromPlain, type Json, toPlain } from "../../libs/python/index.ts";
import { type LocalContextOptions, localContext } from "./local-context.ts";

export type Request = { fun: string; args: unknown[]; kwargs: Record<string, unknown> } | { script: string };

/** Serves requests in this process, with a real minion context. */
export async function localHandler(
  options: LocalContextOptions,
): Promise<(request: Request) => Promise<Json>> {
  const context = await localContext(options);
  return async (request) => {
    if ("script" in request) {
      return execFileSync("sh", ["-ec", request.script], {
        cwd: options.dir,
        encoding: "utf8",
        stdio: "pipe",
      });
    }
    const args = request.args.map((item) => fromPlain(item));
    return toPlain(await context.call(request.fun, args, fromPlain(request.kwargs) as Dict));
  };
}
