import { chmodSync, lstatSync, mkdirSync, mkdtempSync } from "node:fs";
import { join, relative } from "node:path";
import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { entryAt, moveEntry, namesIn, removePath, walk } from "../../host/files/index.ts";
import { onDisk } from "../../host/system/index.ts";
import type { Format } from "./options.ts";

export interface Recipe {
  readonly format: Format;
  readonly options: readonly string[];
  readonly password?: string;
  /** Globs of the members of a zip file to leave out. */
  readonly excludes?: readonly string[];
}

export type Kind = "directory" | "file" | "link";

export interface Contents {
  /** Relative paths, parents first. */
  readonly members: [path: string, kind: Kind][];
  /** Whether every name starts with `./`, which Salt takes for a single top-level directory. */
  readonly dotted: boolean;
}

export interface Unpacked extends Contents {
  readonly root: string;
  /** The names as the archive spells them. */
  readonly names: string[];
  /** Moves everything into `target`, which has no entry of the wrong kind. */
  install(target: string): Promise<void>;
}

export function kindOf(stats: { isDirectory(): boolean; isSymbolicLink(): boolean }): Kind {
  if (stats.isSymbolicLink()) return "link";
  return stats.isDirectory() ? "directory" : "file";
}

/**
 * Unpacks into a new private directory in `parent`, for the time that `use` takes. In an empty directory
 * the programs keep members from escaping, and a broken archive leaves the real target as it was.
 */
export async function withUnpacked<T>(
  archive: string,
  recipe: Recipe,
  parent: string,
  context: ExecutionContext,
  use: (unpacked: Unpacked) => Promise<T>,
): Promise<T> {
  const workspace = mkdtempSync(join(parent, ".brine-"));
  // One level down, since a "./" member sets the mode of the directory that it is unpacked in.
  const root = join(workspace, "contents");
  try {
    mkdirSync(root);
    const names = await (recipe.format === "tar" ? untar : unzip)(archive, recipe, root, context);
    const lockedModes = unlock(root);
    return await use({
      root,
      names,
      members: Array.from(walk(root), ({ path, stats }) => [relative(root, path), kindOf(stats)]),
      dotted: names.every((name) => /^\.(\/|$)/.test(name)),
      async install(target) {
        await merge(root, target);
        for (const [path, mode] of lockedModes.reverse())
          if (path !== "") chmodSync(onDisk(join(target, path)), mode);
      },
    });
  } finally {
    unlock(workspace);
    removePath(workspace);
  }
}

/** Opens read-only directories, which only root could empty or move, and gives their modes. */
function unlock(root: string): [path: string, mode: number][] {
  const modes: [string, number][] = [];
  const open = (path: string, mode: number) => {
    if ((mode & 0o700) === 0o700) return;
    chmodSync(onDisk(path), mode | 0o700);
    modes.push([relative(root, path), mode & 0o7777]);
  };
  open(root, lstatSync(root).mode);
  for (const { path, stats } of walk(root)) if (stats.isDirectory()) open(path, stats.mode);
  return modes;
}

async function merge(from: string, to: string): Promise<void> {
  for (const name of namesIn(from)) {
    const [source, target] = [join(from, name), join(to, name)];
    if (entryAt(source)?.isDirectory() && entryAt(target)?.isDirectory()) await merge(source, target);
    else await moveEntry(source, target);
  }
}

async function untar(archive: string, { options }: Recipe, root: string, context: ExecutionContext) {
  const names = await namesFrom(["tar", "-xvf", archive, "-C", root, ...options], context);
  return options.length > 0 ? names : names.map((name) => name.replace(/(?<=.)\/$/, ""));
}

/** unzip reads the archive's name as a glob. */
export function literalName(archive: string): string {
  return archive.replace(/[*?[]/g, "[$&]");
}

async function unzip(
  archive: string,
  { options, password, excludes = [] }: Recipe,
  root: string,
  context: ExecutionContext,
) {
  const literal = literalName(archive);
  const names = await namesFrom(["unzip", "-Z1", literal], context);
  if (names.some((name) => name.startsWith("/") || name.split("/").includes(".."))) {
    throw new ExecutionError(
      "The archive has a member whose path leads outside the target, so nothing was extracted",
    );
  }
  // In the environment, other users can't see the password; and given one, unzip never prompts.
  const secret = `-P "${(password || "none").replace(/["\\]/g, "\\$&")}"`;
  await namesFrom(
    ["unzip", "-qo", ...options, literal, "-d", root, ...(excludes.length > 0 ? ["-x", ...excludes] : [])],
    context,
    { UNZIP: secret },
  );
  return names;
}

async function namesFrom(argv: string[], context: ExecutionContext, env: Record<string, string> = {}) {
  const { retcode, stdout, stderr } = await context.run({
    argv,
    env: { LC_ALL: "C.UTF-8", TAR_OPTIONS: "", ...env },
  });
  if (retcode === 0) return stdout.split("\n").filter(Boolean);
  const reason = (stderr || stdout).trim().slice(0, 2000) || "a password is missing or wrong";
  throw new ExecutionError(`${argv[0]} failed with code ${retcode}, so nothing was extracted: ${reason}`);
}
