import { setTimeout as sleep } from "node:timers/promises";
import { TIDIED_WITHIN_MS } from "../brine-fleet.ts";
import { family, medianOf, residentMb } from "../measure.ts";
import { atMost, megabytes, type Row } from "../row.ts";

/** Over all of a minion's processes: Salt's has two, and Brine's one. */
async function idleMb(pid: number): Promise<number> {
  await sleep(TIDIED_WITHIN_MS);
  return medianOf(5, async () => {
    await sleep(200);
    return family([pid]).reduce((sum, each) => sum + residentMb(each), 0);
  });
}

export const memory: Row = {
  name: "memory",
  salt: { recorded: 85.8, measure: async (fleet) => idleMb((await fleet.grow(1)).pid("n01")) },
  async measure({ fleet }, salt) {
    const brine = await (await fleet("real")).grow(1);
    await brine.ping("n01", 1);
    const resident = await idleMb(brine.pid("minion-n01"));
    return [atMost("idle minion, resident memory", resident, ["Salt", salt], 0.53, megabytes)];
  },
};
