import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { minionPaths } from "../../libs/config/index.ts";
import type { Newcomer } from "./enrolment.ts";
import { MINIONS_PER_SIMULATOR, simulatedId } from "./fleet.ts";
import { type Layout, SandboxError } from "./layout.ts";

/** The minions that `--simulate` adds. There may be tens of thousands, so each gets as few files as will do. */

const ROLES = ["web", "db", "cache", "worker"];
const ROOTS = "file_roots: {base: [../../states]}\npillar_roots: {base: [../../pillar]}\n";
/** From a minion's `pki/minion`. */
const SANDBOX_JOIN_FILE = "../../../../join.json";

/** They vary, so that there is something to target. */
export function simulatedGrains(id: string) {
  const index = Number(id.replace(/\D+/, "")) - 1;
  const [role = "", environment] = [ROLES[index % ROLES.length], index % 5 === 4 ? "staging" : "prod"];
  return { simulated: true, role, environment, rack: index % 40 };
}

/** Sets up their folders as it is read, and gives those that are new. */
export function* simulatedNewcomers(layout: Layout, ids: readonly string[]): Generator<Newcomer> {
  for (const id of ids) {
    const rootDir = layout.minionDir(id);
    const pkiDir = join(rootDir, "pki", "minion");
    const paths = minionPaths({ rootDir, pkiDir });
    const joinFile = lstatSync(paths.join, { throwIfNoEntry: false });
    // Release 7bed45e gave each a copy.
    if (joinFile?.isFile()) rmSync(paths.join);
    mkdirSync(rootDir, { recursive: true });
    mkdirSync(pkiDir, { recursive: true, mode: 0o700 });
    if (!joinFile?.isSymbolicLink()) symlinkSync(SANDBOX_JOIN_FILE, paths.join);
    const config = join(rootDir, "minion");
    if (existsSync(config)) continue;
    const grains = Object.entries(simulatedGrains(id)).map(([name, value]) => `${name}: ${value}\n`);
    writeFileSync(join(rootDir, "grains"), grains.join(""));
    yield { id, paths, markAccepted: () => writeFileSync(config, `id: ${id}\n${ROOTS}`) };
  }
}

/** V8 would otherwise collect a whole heap after each job on all, which costs more than that job. */
export const SIMULATOR_FLAGS = ["--no-memory-reducer"];

const indexOf = (simulator: string): number => Number(simulator.split("-")[1] ?? 1) - 1;

/** Linux has 28,000 ports for each address, and past half of them it takes milliseconds to find one. */
export function addressOf(simulator: string): string {
  return `127.0.0.${indexOf(simulator) + 1}`;
}

/** The ids in the process `simulator`, `simulator-2` and so on, when there are `count` in all. */
export function simulatedIn(name: string, count: number): string[] {
  const first = indexOf(name) * MINIONS_PER_SIMULATOR;
  return Array.from({ length: Math.min(MINIONS_PER_SIMULATOR, count - first) }, (_, index) =>
    simulatedId(first + index + 1),
  );
}

/** For a broker's store and its other connections. */
const SPARE_FILES = 200;
/** Each minion picks its broker by lot, so one broker gets a little more than its share. */
const UNEVENNESS = 1.05;

/** Node and the broker both raise their own limit on open files to the hard one. */
function readOpenFileLimit(): number {
  const hard = /^Max open files\s+\S+\s+(\d+)/m.exec(readFileSync("/proc/self/limits", "utf8"))?.[1];
  return Number(hard ?? Number.POSITIVE_INFINITY);
}

/** Throws if this host can't hold that many connections. */
export function assertRoomFor(count: number, brokers: number, openFiles = readOpenFileLimit()): void {
  if (count === 0) return;
  const perBroker = brokers === 1 ? count : Math.ceil((count / brokers) * UNEVENNESS);
  const needed = Math.max(perBroker, Math.min(count, MINIONS_PER_SIMULATOR)) + SPARE_FILES;
  if (needed <= openFiles) return;
  const spread = brokers === 1 && openFiles > MINIONS_PER_SIMULATOR + SPARE_FILES;
  throw new SandboxError(
    `${count} simulated minions need ${needed} open files in one process, and the limit is ${openFiles}. ` +
      `Raise it (ulimit -Hn)${spread ? ", spread them over three brokers with --cluster in a new folder," : ""} or simulate fewer.`,
  );
}
