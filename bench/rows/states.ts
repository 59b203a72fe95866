import { join } from "node:path";
import { checked, medianOf } from "../measure.ts";
import { fasterThanSalt, type Row } from "../row.ts";
import { MANAGED_FILES, stateTree } from "../workloads.ts";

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
