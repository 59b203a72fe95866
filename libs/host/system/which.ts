import { accessSync, constants, statSync } from "node:fs";
import { resolve } from "node:path";

/** Searched after `PATH`, which is often short in a service. */
const SYSTEM_PATH = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin";

/** The absolute path of a program, or `undefined`. A name with a slash is taken from `cwd`. */
export function which(program: string, path = process.env.PATH ?? "", cwd = "."): string | undefined {
  const folders = program.includes("/") ? ["."] : `${path}:${SYSTEM_PATH}`.split(":").filter(Boolean);
  for (const folder of folders) {
    const candidate = resolve(cwd, folder, program);
    if (isExecutableFile(candidate)) return candidate;
  }
  return undefined;
}

function isExecutableFile(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
