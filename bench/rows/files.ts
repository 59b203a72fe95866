import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { copyFile, open } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "../../libs/bus/index.ts";
import { hashFile } from "../../libs/fingerprint/index.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { check, checked, familyCpuMs, median, medianOf, residentMb } from "../measure.ts";
import { duration, figure, megabytes, type Row } from "../row.ts";
import { minionIds } from "../workloads.ts";

const FILE_MB = 50;
const PING_EVERY_MS = 200;
const PING_WITHIN_MS = 1000;
const SAMPLE_EVERY_MS = 20;

export const largeFile: Row = {
  name: "file",
  async measure({ run, fleet }) {
    const ids = minionIds(run.quick ? 5 : 50);
    const brine = await (await fleet("real")).grow(ids.length);
    const [source, copies] = [join(brine.dir, "states", "large.bin"), join(brine.dir, "copies")];
    const content = randomBytes(FILE_MB * 1e6);
    brine.write({
      "states/large.sls": `${copies}/{{ grains['id'] }}:\n  file.managed:\n    - source: salt://large.bin\n`,
    });
    writeFileSync(source, content, { flush: true });
    const targets = ids.map((id) => join(copies, id));

    mkdirSync(copies);
    const localMs = await timeLocalCopies(source, targets);
    for (const target of targets) rmSync(target);
    const aloneMs = await medianOf(5, () => brine.ping("n01", 1));
    const master = brine.pid("master");
    const [cpuBefore, mbBefore] = [familyCpuMs(master), residentMb(master)];
    const { finished, pings, peakMb } = await applyWatched(brine, master);
    const cpu = familyCpuMs(master) - cpuBefore;
    const ms = checked(finished, "New file", ids.length);
    const checksum = sha256(content);
    for (const target of targets)
      check((await hashFile(target)) === checksum, `${target} has another checksum.`);
    rmSync(copies, { recursive: true });

    const reported = { result: "", target: "" };
    return [
      {
        work: `a ${FILE_MB} MB file to ${ids.length} minion processes, by \`file.managed\``,
        brine: duration(ms),
        against: `as many synced local copies: ${duration(localMs)}`,
        result: `${figure(ms / localMs)}×`,
        target: "",
      },
      {
        work: "the master's CPU, for each minion",
        brine: duration(cpu / ids.length),
        against: "",
        ...reported,
      },
      {
        work: "the master's peak memory",
        brine: megabytes(peakMb),
        against: `before: ${megabytes(mbBefore)}`,
        ...reported,
      },
      {
        work: "`test.ping` of one of those minions meanwhile",
        brine: duration(median(pings)),
        against: `alone: ${duration(aloneMs)}`,
        result: `the slowest of ${pings.length}: ${duration(Math.max(...pings))}`,
        target: `a median of at most ${duration(PING_WITHIN_MS)}`,
        met: median(pings) <= PING_WITHIN_MS,
      },
    ];
  },
};

/** What the disk alone takes. */
async function timeLocalCopies(source: string, targets: readonly string[]): Promise<number> {
  const began = performance.now();
  await Promise.all(
    targets.map(async (target) => {
      await copyFile(source, target);
      const file = await open(target);
      await file.sync().finally(() => file.close());
    }),
  );
  return performance.now() - began;
}

/** Applies the state, and pings and watches the master's memory for as long as that takes. */
async function applyWatched(brine: BrineFleet, master: number) {
  const pings: number[] = [];
  let peakMb = 0;
  let isRunning = true;
  const sampling = setInterval(() => {
    peakMb = Math.max(peakMb, residentMb(master));
  }, SAMPLE_EVERY_MS);
  const applying = brine.brine("-t", "60", "*", "state.apply", "large").finally(() => {
    isRunning = false;
    clearInterval(sampling);
  });
  const pinging = async (): Promise<void> => {
    for (; isRunning; await sleep(PING_EVERY_MS)) pings.push(await brine.ping("n01", 1));
  };
  const [finished] = await Promise.all([applying, pinging()]);
  return { finished, pings, peakMb };
}
