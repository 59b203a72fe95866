import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { listProcessIds, processStat } from "../libs/host/system/index.ts";
import type { Finished } from "./run.ts";

export function median(numbers: readonly number[]): number {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1] ?? Number.NaN;
}

/** The median of `rounds` measurements, after some that only warm caches. */
export async function medianOf(rounds: number, measure: () => Promise<number>, warmUps = 1): Promise<number> {
  const figures: number[] = [];
  for (let round = 0; round < warmUps + rounds; round++) figures.push(await measure());
  return median(figures.slice(warmUps));
}

/** A fast failure must not count. */
export function check(holds: boolean, problem: string): asserts holds {
  if (!holds) throw new Error(`Wrong result: ${problem}`);
}

/** Gives the command's time, if it exited with `code` and printed `text` that many times. */
export function checked(finished: Finished, text: string, times: number, code = 0): number {
  const found = finished.stdout.split(text).length - 1;
  check(
    finished.code === code && found === times,
    `wanted exit ${code} and ${times} of ${JSON.stringify(text)}, but got exit ${finished.code} and ${found}.\n` +
      `${finished.stdout.slice(-500)}${finished.stderr.slice(-500)}`,
  );
  return finished.ms;
}

export async function until(
  what: string,
  holds: () => Promise<boolean> | boolean,
  pauseMs = 100,
): Promise<void> {
  for (const giveUpAt = performance.now() + 300_000; !(await holds()); await sleep(pauseMs))
    if (performance.now() > giveUpAt) throw new Error(`Gave up waiting for ${what}.`);
}

/** These processes and their descendants. */
export function family(pids: readonly number[]): number[] {
  const parents = listProcessIds().map((each) => [each, Number(processStat(each)?.[1])] as const);
  const members = new Set(pids);
  for (const member of members)
    for (const [each, parent] of parents) if (parent === member) members.add(each);
  return Array.from(members);
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

function threadsOf(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`).map((task) => `${pid}/task/${task}`);
  } catch {
    // It has ended meanwhile.
    return [];
  }
}

/** The time that all threads of these processes have spent on a CPU. */
export function cpuMs(pids: readonly number[]): number {
  return pids
    .flatMap(threadsOf)
    .reduce((sum, thread) => sum + Number(readProc(`${thread}/schedstat`).split(" ")[0]) / 1e6, 0);
}

const REST_MS = 2000;

/** Resolves once these processes and their descendants use less than this share of a core. */
export function untilAtRest(who: string, pids: readonly number[], share: number): Promise<void> {
  return until(`${who} to come to rest`, async () => {
    const members = family(pids);
    const before = cpuMs(members);
    await sleep(REST_MS);
    // A process that ends takes its time with it.
    return Math.abs(cpuMs(members) - before) < share * REST_MS;
  });
}

/** That of a process and its descendants, those that have ended too. */
export function familyCpuMs(pid: number): number {
  const members = family([pid]);
  const endedTicks = members.flatMap((member) => processStat(member)?.slice(13, 15) ?? []);
  return endedTicks.reduce((sum, ticks) => sum + Number(ticks) * 10, cpuMs(members));
}

export function residentMb(pid: number): number {
  return Number(/^VmRSS:\s*(\d+)/m.exec(readProc(`${pid}/status`))?.[1] ?? 0) / 1024;
}

/** The number in what a program prints for `--version`. */
export function versionIn(text: string): string {
  return /\d+(\.\d+)+/.exec(text)?.[0] ?? "of an unknown version";
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
