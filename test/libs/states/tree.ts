import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { parseArguments } from "../../../libs/arguments/index.ts";
import type { MinionHost } from "../../../libs/execution/index.ts";
import { toPlain } from "../../../libs/python/index.ts";
import { FileRoots } from "../../../libs/roots/index.ts";
import { executeCall } from "../../../services/minion/runtime/index.ts";
import { type LocalContextOptions, localContext } from "../../support/local-context.ts";

export interface StateEntry {
  key: string;
  __id__: string;
  __run_num__: number;
  result: boolean | null;
  comment: string;
  changes: Record<string, unknown>;
  warnings?: string[];
}

export interface Reply {
  value: unknown;
  retcode: number;
  /** In running order; empty when messages came back. */
  states: StateEntry[];
  /** `id:result`, with `+` after a state that has changes. */
  summary: string;
  byId: Record<string, StateEntry>;
}

export function scratchFolder(): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "brine-states-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function writeFiles(folder: string, files: Record<string, string>, root: string): void {
  mkdirSync(folder, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text.replaceAll("<root>", root));
  }
}

export function statesOf(value: unknown): StateEntry[] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [];
  return Object.entries(value)
    .filter(([key]) => key.includes("_|-"))
    .map(([key, entry]) => ({ key, ...entry }))
    .sort((a, b) => a.__run_num__ - b.__run_num__);
}

type Options = Omit<LocalContextOptions, "dir" | "files"> & {
  /** The files of environments other than `base`. */
  envs?: Record<string, Record<string, string>>;
};

/** A minion `web01` with these files as its state tree. `<root>` in them is a scratch folder. */
export async function minionWith(files: Record<string, string>, options: Options = {}) {
  const dir = scratchFolder();
  const root = join(dir, "root");
  mkdirSync(root);
  const envs = Object.entries({ base: files, ...options.envs });
  for (const [env, tree] of envs) writeFiles(join(dir, "states", env), tree, root);
  const roots = new FileRoots(Object.fromEntries(envs.map(([env]) => [env, [join(dir, "states", env)]])));
  const host = await localContext({ ...options, opts: { id: "web01", ...options.opts }, dir, files: roots });
  const call = (...argv: string[]) => callOn(host, argv, options.signal);
  return { dir, root, host, call };
}

let nextJid = 20260101000000000001n;

export async function callOn(
  host: MinionHost,
  [fun = "", ...words]: string[],
  signal = new AbortController().signal,
): Promise<Reply> {
  const job = { jid: String(nextJid++), signal };
  const returned = await executeCall(host, job, { fun, ...parseArguments(words) });
  const value = toPlain(returned.value);
  const states = statesOf(value);
  const brief = ({ __id__, result, changes }: StateEntry) =>
    `${__id__}:${result}${Object.keys(changes).length > 0 ? "+" : ""}`;
  return {
    value,
    retcode: returned.retcode,
    states,
    summary: states.map(brief).join(" "),
    byId: Object.fromEntries(states.map((state) => [state.__id__, state])),
  };
}

/** Applies one SLS file. */
export async function apply(sls: string, ...words: string[]): Promise<Reply> {
  return (await minionWith({ "a.sls": sls })).call("state.apply", "a", ...words);
}
