import { createHash } from "node:crypto";
import { VERSION } from "../../protocol/version.ts";
import { readSystemFile } from "../system/index.ts";
import { localeInfo } from "./locale.ts";
import { pythonGrains } from "./python.ts";

/** The Salt release whose behaviour Brine follows. Formulas test it to choose a syntax. */
const SALT_VERSION_INFO = [3006, 0];

export function serverId(id: string): number {
  return createHash("sha256").update(id).digest().readUInt32BE(28) % 2 ** 31;
}

export function processGrains() {
  const { PATH: path = "", SHELL: shell = "/bin/sh" } = process.env;
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  return {
    brineversion: VERSION,
    nodeversion: process.versions.node,
    saltversion: SALT_VERSION_INFO.join("."),
    saltversioninfo: SALT_VERSION_INFO,
    pid: process.pid,
    uid,
    gid,
    username: accountName("/etc/passwd", uid),
    groupname: accountName("/etc/group", gid),
    path,
    systempath: path.split(":"),
    shell,
    cwd: workingFolder(),
    locale_info: localeInfo(),
    ...pythonGrains(),
  };
}

/** From the local file only: a directory service could stall the minion's start. */
function accountName(file: string, id: number | undefined): string {
  return new RegExp(`^([^:\\n]+):[^:\\n]*:${id}:`, "m").exec(readSystemFile(file))?.[1] ?? String(id);
}

function workingFolder(): string | undefined {
  try {
    return process.cwd();
  } catch {
    // It has been deleted.
    return undefined;
  }
}
