import { readFileSync } from "node:fs";
import { join } from "node:path";
import { simulatedId } from "../../infra/sandbox/fleet.ts";
import { simulatedGrains } from "../../infra/sandbox/simulated.ts";
import { isDict, isTruthy, type Value } from "../../libs/python/index.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { filesOf, highstateTree } from "../highstate-tree.ts";
import { check, checked, familyCpuMs, medianOf } from "../measure.ts";
import { duration, type Finding, fasterThanSalt, figure, type Row } from "../row.ts";
import { MANAGED_FILES, pillarTree, stateTree } from "../workloads.ts";

const UNCHANGED = "is in the correct state";

export const state: Row = {
  name: "state",
  salt: {
    recorded: 4900,
    async measure(fleet, run) {
      fleet.write(stateTree(join(fleet.dir, "managed")));
      await fleet.grow(1);
      const apply = () => fleet.salt("n01", "state.apply", "hundred");
      checked(await apply(), "New file", MANAGED_FILES);
      return medianOf(run.rounds(3), async () => checked(await apply(), UNCHANGED, MANAGED_FILES), 0);
    },
  },
  async measure({ run, fleet }, salt) {
    const brine = await (await fleet("real")).grow(1);
    brine.write(stateTree(join(brine.dir, "managed")));
    const apply = () => brine.brine("n01", "state.apply", "hundred");
    checked(await apply(), "New file", MANAGED_FILES);
    const ms = await medianOf(run.rounds(9), async () => checked(await apply(), UNCHANGED, MANAGED_FILES));
    return [fasterThanSalt(`\`state.apply\` of ${MANAGED_FILES} unchanged files`, ms, salt, 15)];
  },
};

export const highstate: Row = {
  name: "highstate",
  async measure({ run, fleet }) {
    const size = run.quick ? 100 : 1000;
    const brine = await (await fleet("highstate")).grow(0, size);
    brine.write({ ...pillarTree(1), ...highstateTree(join(brine.dir, "hosts")) });
    return [await applyOnAll(brine, size, true), await applyOnAll(brine, size, false)];
  },
};

/** An outcome is false unless it is a success, and says what the disk shows. */
async function applyOnAll(brine: BrineFleet, size: number, isFirst: boolean): Promise<Finding> {
  await brine.settle();
  const [began, cpuBefore] = [performance.now(), familyCpuMs(brine.pid("master"))];
  const { job } = await brine.client.publish({
    target: "*",
    calls: [{ fun: "state.apply" }],
    timeoutSeconds: 60,
  });
  check(job !== undefined, "nobody matched *.");
  const values = new Map<string, Value>();
  const { counts } = await brine.client.follow(job, {
    onUpdates(updates) {
      for (const { minion, result } of updates) if (result?.retcode === 0) values.set(minion, result.value);
    },
  });
  const [ms, cpu] = [performance.now() - began, familyCpuMs(brine.pid("master")) - cpuBefore];
  const right = Array.from({ length: size }, (_, at) => simulatedId(at + 1)).filter((id) =>
    isRight(values.get(id), join(brine.dir, "hosts", id), filesOf(id, simulatedGrains(id).role), isFirst),
  ).length;
  return {
    work: `highstate on ${figure(size)} simulated minions at once, ${isFirst ? "every file new" : "no change"}`,
    brine: `${duration(cpu / size)} of the master's CPU for each`,
    against: `all of it: ${duration(ms)}`,
    result: right === size ? "no false outcome" : `${size - right} wrong; ${JSON.stringify(counts)}`,
    target: "no false outcome",
    met: right === size,
  };
}

function isRight(
  results: Value | undefined,
  folder: string,
  files: Record<string, string>,
  isNew: boolean,
): boolean {
  if (results === undefined || !isDict(results) || results.size !== Object.keys(files).length) return false;
  const asReported = (result: Value): boolean =>
    isDict(result) && result.get("result") === true && isTruthy(result.get("changes")) === isNew;
  return (
    Array.from(results.values()).every(asReported) &&
    Object.entries(files).every(([name, text]) => readFileSync(join(folder, name), "utf8") === text)
  );
}
