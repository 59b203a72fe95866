import { statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { findUser, listProcessIds, readSystemFile } from "../../host/system/index.ts";

const PROCESSES_PER_TURN = 200;

interface ListedProcess {
  readonly pid: number;
  readonly user: string;
  readonly cmd: string;
}

/** Reads /proc, because small hosts have no `ps`. */
export async function listProcesses(): Promise<ListedProcess[]> {
  const names = new Map<number, string>();
  const listed: ListedProcess[] = [];
  for (const [at, pid] of listProcessIds()
    .sort((a, b) => a - b)
    .entries()) {
    if (at % PROCESSES_PER_TURN === 0) await setImmediate();
    const uid = statSync(`/proc/${pid}`, { throwIfNoEntry: false })?.uid;
    if (uid === undefined) continue;
    const user = names.get(uid) ?? (await findUser(uid))?.name ?? String(uid);
    names.set(uid, user);
    const commandLine = readSystemFile(`/proc/${pid}/cmdline`)
      .replace(/[\0\n]/g, " ")
      .trim();
    listed.push({ pid, user, cmd: commandLine || `[${readSystemFile(`/proc/${pid}/comm`)}]` });
  }
  return listed;
}
