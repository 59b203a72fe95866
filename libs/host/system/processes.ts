import { readdirSync, readFileSync } from "node:fs";
import { readSystemFile } from "./system-files.ts";

const THREADS_FIELD = 17;
const START_TIME_FIELD = 19;

let bootId: string | undefined;

/** The kernel draws a new one at each boot. */
export function currentBootId(): string {
  bootId ??= readSystemFile("/proc/sys/kernel/random/boot_id");
  return bootId;
}

export function listProcessIds(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}

/** The fields of `/proc/PID/stat` from the state onward, or `undefined` when the process is gone. */
export function processStat(pid: number): string[] | undefined {
  try {
    const line = readFileSync(`/proc/${pid}/stat`, "latin1");
    return line.slice(line.lastIndexOf(")") + 2).split(" ");
  } catch {
    return undefined;
  }
}

/** The clock tick at which a living process started, which tells it from a later one with its pid. */
export function processStartTime(pid: number): string | undefined {
  const fields = processStat(pid);
  // The first thread of a killed process is a zombie while the others still hold its files and ports.
  const hasEnded = !fields || (fields[0] === "Z" && Number(fields[THREADS_FIELD]) <= 1);
  return hasEnded ? undefined : fields[START_TIME_FIELD];
}

/**
 * Signals every process of a command that `runCommand` started as `pid`. That is its process group, and
 * the other groups of its session, which programs such as `timeout` make.
 */
export function signalCommand(pid: number, signal: NodeJS.Signals): void {
  signalGroup(pid, signal);
  for (const group of otherGroupsOfSession(pid)) signalGroup(group, signal);
}

function otherGroupsOfSession(leader: number): Set<number> {
  const groups = new Set<number>();
  for (const pid of process.platform === "linux" ? listProcessIds() : []) {
    const [, , group, session] = processStat(pid) ?? [];
    if (Number(session) === leader && Number(group) !== leader) groups.add(Number(group));
  }
  return groups;
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  // To kill(2), 0 and -1 mean this process's own group and everything.
  if (!(group > 1)) return;
  try {
    process.kill(-group, signal);
  } catch {
    // It has ended already.
  }
}
