import { createHash, randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { stampOf } from "../../fingerprint/index.ts";
import { encode } from "../../protocol/index.ts";
import type { Dict } from "../../python/index.ts";
import { type FileHashes, RootsError, type TreeEntry } from "../../roots/index.ts";
import { keyringFolder, keyringState } from "../../sls/index.ts";
import { pillarFolders, pillarRoots } from "../roots.ts";

const ENTRIES_PER_TURN = 200;

/**
 * Differs after any change to the configuration, to the gpg keys or under the pillar roots. Contents catch an edit within
 * one tick of the clock; stamps catch a change that was undone after a worker had read it.
 */
export async function fingerprint(config: Dict, hashes: FileHashes): Promise<string> {
  const parts = [keyringState(keyringFolder(config))];
  try {
    for (const entry of entriesOf(config)) {
      const state = entry.kind === "file" ? await stateOf(entry, hashes) : entry.kind;
      if (parts.push(`${entry.path}\0${entry.localPath}\0${state}`) % ENTRIES_PER_TURN === 0)
        await setImmediate();
    }
  } catch (error) {
    if (!(error instanceof RootsError)) throw error;
    // What can't be surveyed is never cached. Compiling reports the cause.
    return randomUUID();
  }
  return createHash("sha256").update(encode(config)).update(parts.join("\0")).digest("base64");
}

function entriesOf(config: Dict): Iterable<TreeEntry> {
  const folders = Object.entries(pillarFolders(config)).flatMap(([env, roots]) =>
    roots.map((root) => root.replaceAll("__env__", env === "__env__" ? "*" : env)),
  );
  return pillarRoots({ all: [...new Set(folders)] }).entries("all");
}

/** Roots that can't be surveyed may have some. */
export function hasFiles(config: Dict): boolean {
  try {
    for (const { kind } of entriesOf(config)) if (kind === "file") return true;
    return false;
  } catch {
    return true;
  }
}

async function stateOf({ localPath }: TreeEntry, hashes: FileHashes): Promise<string> {
  try {
    const stats = statSync(localPath);
    return `${stampOf(stats)} ${await hashes.of(localPath, stats)}`;
  } catch (error) {
    return String((error as NodeJS.ErrnoException).code);
  }
}
