import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { StateContext } from "../../../../libs/execution/index.ts";
import { attempt } from "../../../../libs/execution/state-outcome.ts";
import { type Dict, fromPlain, toPlain } from "../../../../libs/python/index.ts";
import { type LocalContextOptions, localContext } from "../../../support/local-context.ts";

export const isRoot = process.geteuid?.() === 0;

type Files = Record<string, string | Buffer>;
type Arguments = Record<string, unknown>;

export function writeFiles(root: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

/** Everything about a tree that a state could change. */
function snapshot(root: string): unknown[] {
  return readdirSync(root).map((name) => {
    const path = join(root, name);
    const stats = lstatSync(path);
    const inside = stats.isDirectory() ? snapshot(path) : [stats.mtimeMs, stats.size];
    return [
      name,
      stats.ino,
      stats.mode,
      stats.uid,
      stats.gid,
      stats.isSymbolicLink() ? readlinkSync(path) : inside,
    ];
  });
}

/** A scratch host: `files` lie in `root`, and `served` is what `salt://` names. */
export async function scratchHost(
  files: Files = {},
  options: { served?: Files } & Partial<LocalContextOptions> = {},
) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "brine-file-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const root = join(dir, "root");
  for (const folder of [root, join(dir, "states")]) mkdirSync(folder);
  writeFiles(root, files);
  writeFiles(join(dir, "states"), options.served ?? {});
  const base = await localContext({ ...options, dir });
  const at = (name: string) => join(root, name);

  /** Calls a state function directly. `name` defaults to the file `f`. */
  async function run(fun: string, args: Arguments = {}, test = false) {
    const [module = "", name = ""] = fun.split(".");
    const state = await base.catalog.findState(module, name);
    if (!state) throw new Error(`No state ${fun}`);
    const context = { ...base, test, saltenv: "base", runCache: new Map() } as unknown as StateContext;
    const outcome = await attempt(() => state.apply(fromPlain({ name: at("f"), ...args }) as Dict, context));
    return { ...outcome, changes: toPlain(outcome.changes ?? new Map()) as Record<string, unknown> };
  }

  return {
    dir,
    root,
    at,
    run,
    context: base,
    read: (name = "f") => readFileSync(at(name), "utf8"),
    mode: (name = "f") => lstatSync(at(name)).mode & 0o7777,
    list: (name = "") => (readdirSync(at(name), { recursive: true }) as string[]).sort(),

    /** Checks that test mode predicts and touches nothing, the run changes, and a second one doesn't. */
    async converge(fun: string, args: Arguments = {}) {
      const before = snapshot(root);
      const forecast = await run(fun, args, true);
      expect(forecast.result, forecast.comment).toBe(null);
      expect(snapshot(root)).toEqual(before);
      const outcome = await run(fun, args);
      expect(outcome.result, outcome.comment).toBe(true);
      expect(outcome.changes).not.toEqual({});
      const after = snapshot(root);
      for (const test of [false, true]) {
        const again = await run(fun, args, test);
        expect([again.result, again.changes], again.comment).toEqual([true, {}]);
      }
      expect(snapshot(root)).toEqual(after);
      return outcome;
    },

    /** Checks that the state fails with this message and leaves all as it was. */
    async refuses(fun: string, args: Arguments, message: string | RegExp) {
      const before = snapshot(root);
      const outcome = await run(fun, args);
      expect(outcome.comment).toMatch(message);
      expect([outcome.result, outcome.changes]).toEqual([false, {}]);
      expect(snapshot(root)).toEqual(before);
      return outcome;
    },

    /** Applies an SLS file through the whole engine, and gives the results in order. */
    async apply(sls: string) {
      writeFiles(join(dir, "states"), { "case.sls": sls.replaceAll("<root>", root) });
      return Object.values(toPlain(await base.call("state.apply", ["case"])) as object) as Record<
        string,
        unknown
      >[];
    },
  };
}
