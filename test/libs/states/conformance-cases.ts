import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { statesOf, writeFiles } from "./tree.ts";

interface Entry {
  text?: string;
  link?: string;
  dir?: boolean;
  mode?: string;
}

export interface Case {
  name: string;
  files: Record<string, string>;
  pillar?: Record<string, unknown>;
  before?: Record<string, string>;
  runs: { argv: string[]; exit: number; error?: boolean; states?: unknown[] }[];
  after: Record<string, Entry | null>;
}

export const cases: Case[] = JSON.parse(
  readFileSync(new URL("../../conformance/states.json", import.meta.url), "utf8"),
).cases;

/**
 * Makes each run of the case through `call`, and checks the returns and then the folder `root`. The cases give no
 * messages, comments or changes, so a snapshot pins Brine's own.
 */
export async function checkCase(
  recorded: Case,
  root: string,
  call: (argv: string[]) => Promise<{ value: unknown; exit: number }>,
): Promise<void> {
  const { before = {}, runs, after }: Case = JSON.parse(JSON.stringify(recorded).replaceAll("<root>", root));
  writeFiles(root, before, root);
  const wording: string[] = [];
  for (const run of runs) {
    const { value, exit } = await call(run.argv);
    const detail = `${run.argv.join(" ")} gave ${JSON.stringify(value)}`;
    const states = statesOf(value).map(({ key, result, changes }) => ({
      key,
      result,
      changed: Object.keys(changes).length > 0,
    }));
    expect(Array.isArray(value), detail).toBe(run.error === true);
    expect(states, detail).toEqual(run.error ? [] : run.states);
    expect(exit, detail).toBe(run.exit);
    wording.push(`$ ${run.argv.join(" ")}`, ...wordingOf(value));
  }
  expect(withoutWhatVaries(wording.join("\n"), root)).toMatchSnapshot();
  for (const [path, entry] of Object.entries(after)) {
    if (entry) expect(describePath(join(root, path)), path).toMatchObject(entry);
    else expect(existsSync(join(root, path)), path).toBe(false);
  }
  expect(listAll(root).sort()).toEqual(
    Object.keys(after)
      .filter((path) => after[path])
      .sort(),
  );
}

function wordingOf(value: unknown): string[] {
  if (Array.isArray(value)) return value.map((message) => JSON.stringify(message));
  return statesOf(value).map(({ __id__, comment, changes }) => JSON.stringify([__id__, comment, changes]));
}

function withoutWhatVaries(text: string, root: string): string {
  return text
    .replaceAll(root, "<root>")
    .replace(/"pid":\d+/g, '"pid":<pid>')
    .replace(/owned by [^:"]+:[^"]+/g, "owned by <owner>");
}

function describePath(path: string): Entry {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return { link: readlinkSync(path) };
  const mode = (stats.mode & 0o7777).toString(8).padStart(4, "0");
  return stats.isDirectory() ? { dir: true, mode } : { text: readFileSync(path, "utf8"), mode };
}

function listAll(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => [
    entry.name,
    ...(entry.isDirectory() ? listAll(join(folder, entry.name)).map((path) => join(entry.name, path)) : []),
  ]);
}
