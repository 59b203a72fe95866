import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import type { MinionHost } from "../../libs/execution/index.ts";
import { type Dict, fromPlain, toPlain } from "../../libs/python/index.ts";
import { executeCall } from "../../services/minion/runtime/index.ts";
import { type LocalContextOptions, localContext } from "./local-context.ts";

interface ScratchOptions extends Omit<LocalContextOptions, "dir"> {
  /** Files to make first, by their path in the scratch folder. */
  readonly tree?: Record<string, string>;
  /** Stands in for what a master and a daemon would give. */
  readonly host?: Partial<MinionHost>;
}

/** A minion over a scratch folder that lasts for one test. Its `module_dirs` is `site/` in there. */
export async function scratchMinion({ tree = {}, host, ...options }: ScratchOptions = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "brine-modules-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(tree)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  const opts = { module_dirs: [join(dir, "site")], ...options.opts };
  const context = { ...(await localContext({ dir, ...options, opts })), ...host };
  const logged: string[] = [];
  const job = {
    jid: context.jid,
    signal: context.signal,
    log: (level: string, text: string) => logged.push(`${level}: ${text}`),
  };

  /** Calls a function as an operator would. */
  async function run(fun: string, args: unknown[] = [], kwargs: object = {}) {
    const call = { fun, args: args.map((arg) => fromPlain(arg)), kwargs: fromPlain(kwargs) as Dict };
    const result = await executeCall(context, job, call);
    return { ...result, value: toPlain(result.value) };
  }
  const value = async (fun: string, args: unknown[] = [], kwargs: object = {}) =>
    (await run(fun, args, kwargs)).value;
  return { dir, context, logged, run, value };
}
