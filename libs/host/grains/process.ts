import { createHash } from "node:crypto";
import { VERSION } from "../../protocol/version.ts";
import { readSystemFile } from "../system/index.ts";

/** The Salt release whose behaviour Brine follows. Formulas test it to choose a syntax. */
const SALT_VERSION_INFO = [3006, 0];

export function processGrains(id: string) {
  const { PATH: path = "", SHELL: shell = "/bin/sh" } = process.env;
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const [language, encoding] = (process.env.LC_ALL || process.env.LANG || "C").split(".");
  return {
    brineversion: VERSION,
    nodeversion: process.versions.node,
    saltversion: SALT_VERSION_INFO.join("."),
    saltversioninfo: SALT_VERSION_INFO,
    server_id: createHash("sha256").update(id).digest().readUInt32BE(28) % 2 ** 31,
    pid: process.pid,
    uid,
    gid,
    username: accountName("/etc/passwd", uid),
    groupname: accountName("/etc/group", gid),
    path,
    systempath: path.split(":"),
    shell,
    locale_info: {
      defaultlanguage: language,
      defaultencoding: encoding ?? null,
      detectedencoding: "utf-8",
      timezone: readSystemFile("/etc/timezone") || "unknown",
    },
  };
}

/** From the local file only: a directory service could stall the minion's start. */
function accountName(file: string, id: number | undefined): string {
  return new RegExp(`^([^:\\n]+):[^:\\n]*:${id}:`, "m").exec(readSystemFile(file))?.[1] ?? String(id);
}
