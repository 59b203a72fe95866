// Node can't read or set ACLs and extended attributes, so `cp` carries them.

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { FileHandle } from "node:fs/promises";
import { ExecutionError } from "../../execution/index.ts";
import { spawnable, which } from "../system/index.ts";

/** Gives the complaint, if it fails. `files` become its descriptors from 3 on. */
async function cp(words: string[], files: FileHandle[] = []): Promise<string | undefined> {
  const program = which("cp");
  if (!program) return "there is no cp program. Install coreutils.";
  const [file = program, ...args] = spawnable([program, ...words]);
  const child = spawn(file, args, {
    stdio: ["ignore", "ignore", "pipe", ...files.map(({ fd }) => fd)],
    env: {},
  });
  const [complaint = [], [code]] = await Promise.all([child.stderr?.toArray(), once(child, "close")]);
  return code === 0 ? undefined : complaint.join("").trim().slice(0, 2000) || "cp was interrupted.";
}

/** Copies the mode, the ACL and the extended attributes. It takes GNU's `cp`, and says whether it worked. */
export async function copyAttributes(from: FileHandle, to: FileHandle): Promise<boolean> {
  const words = ["--attributes-only", "--preserve=mode,xattr", "/proc/self/fd/3", "/proc/self/fd/4"];
  return (await cp(words, [from, to])) === undefined;
}

/** Copies a file, a link or a tree to a new name, with owners, times, attributes and the hard links within it. */
export async function copyExactly(from: string, to: string): Promise<void> {
  const complaint = await cp(["-a", "--", from, to]);
  if (complaint) throw new ExecutionError(`Could not copy ${from}: ${complaint}`);
}
