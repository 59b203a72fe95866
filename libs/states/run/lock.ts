import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExecutionContext } from "../../execution/index.ts";
import { currentBootId, errorCode, processStartTime } from "../../host/system/index.ts";

const POLL_MS = 50;

/** A run that has its turn or waits for it. */
interface Ticket {
  readonly number: number;
  readonly pid: number;
  /** Tells the process from a later one with the same pid. */
  readonly birth: string;
  readonly fun: string;
  readonly jid: string;
  readonly sinceMs: number;
}

type Turn = { readonly release: () => void } | { readonly conflicts: string[] };

/**
 * One state run at a time on a minion, in order of arrival. Each run holds a numbered ticket in the cache
 * folder, which counts only while its process lives, so a killed run blocks nobody.
 *
 * It waits when at most `maxAhead` runs are before it, and else gives a message for each of them.
 * Without `maxAhead` it takes no turn.
 */
export async function takeTurn(context: ExecutionContext, fun: string, maxAhead?: number): Promise<Turn> {
  if (maxAhead === undefined) return { release: () => {} };
  const folder = ticketFolder(context);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // A state or a template may start a run within a run.
  if (liveTickets(folder).some((ticket) => isOwn(ticket, context))) return { release: () => {} };
  const number = drawTicket(folder, fun, context.jid);
  const release = () => rmSync(join(folder, String(number)), { force: true });
  try {
    for (;;) {
      const ahead = liveTickets(folder).filter((ticket) => ticket.number < number);
      if (ahead.length === 0) break;
      if (ahead.length > maxAhead || context.signal.aborted) {
        release();
        return { conflicts: ahead.map(describeTicket) };
      }
      await sleep(POLL_MS);
    }
    removeDeadTickets(folder);
    return { release };
  } catch (error) {
    release();
    throw error;
  }
}

/** A message for each other state run on this minion. */
export function describeRuns(context: ExecutionContext): string[] {
  const folder = ticketFolder(context);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return liveTickets(folder)
    .filter((ticket) => !isOwn(ticket, context))
    .map(describeTicket);
}

function ticketFolder({ opts }: ExecutionContext): string {
  return join(String(opts.get("cachedir")), "state-runs");
}

function isOwn({ pid, jid }: Ticket, context: ExecutionContext): boolean {
  return pid === process.pid && jid === context.jid;
}

function drawTicket(folder: string, fun: string, jid: string): number {
  // A symlink gets its name and its content in one step, and fails if the name is taken.
  const content = [process.pid, birthOf(process.pid), fun, jid, Date.now()].join(" ");
  for (;;) {
    const number = (ticketNumbers(folder).at(-1) ?? 0) + 1;
    const path = join(folder, String(number));
    try {
      symlinkSync(content, path);
    } catch (error) {
      if (errorCode(error) === "EEXIST") continue;
      throw error;
    }
    // The holder of a higher number may have looked before this one existed, and be running by now.
    if (ticketNumbers(folder).at(-1) === number) return number;
    rmSync(path, { force: true });
  }
}

function ticketNumbers(folder: string): number[] {
  return readdirSync(folder)
    .filter((name) => /^[1-9]\d{0,14}$/.test(name))
    .map(Number)
    .sort((a, b) => a - b);
}

function liveTickets(folder: string): Ticket[] {
  return ticketNumbers(folder).flatMap((number) => {
    const [pid, birth, fun = "", jid = "", since] = readTicket(join(folder, String(number))).split(" ");
    if (birth === undefined || birth !== birthOf(Number(pid))) return [];
    return { number, pid: Number(pid), birth, fun, jid, sinceMs: Number(since) };
  });
}

/** Only for the run whose turn it is, so that no two ever remove the same ticket. */
function removeDeadTickets(folder: string): void {
  const numbers = ticketNumbers(folder);
  const live = new Set(liveTickets(folder).map(({ number }) => number));
  for (const number of numbers) if (!live.has(number)) rmSync(join(folder, String(number)), { force: true });
}

function readTicket(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    // Its run has just ended.
    return "";
  }
}

/** The boot and the clock tick at which a living process started. */
function birthOf(pid: number): string | undefined {
  if (process.platform !== "linux") return exists(pid) ? "unknown" : undefined;
  const startTime = processStartTime(pid);
  return startTime && `${currentBootId()}:${startTime}`;
}

function exists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

function describeTicket({ fun, pid, sinceMs, jid }: Ticket): string {
  const [, day, month, year, time] = new Date(sinceMs).toUTCString().split(" ");
  const started = `${year}, ${month} ${day} ${time}.${String(sinceMs % 1000).padStart(3, "0")}000`;
  return `The function "${fun}" is running as PID ${pid} and was started at ${started} with jid ${jid}`;
}
