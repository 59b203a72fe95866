import { checked, median, medianOf } from "../measure.ts";
import { atMost, fasterThanSalt, type Row } from "../row.ts";
import type { Run } from "../run.ts";

/** Whole commands against real minion processes. Salt and Brine get the same words, and print the same. */

const TRUE = ":\n    True\n";
const SILENT = "Minion did not return";

export const ping: Row = {
  name: "ping",
  salt: {
    recorded: 1340,
    async measure(fleet, run) {
      await fleet.grow(1);
      return medianOf(run.rounds(5), async () => checked(await fleet.salt("n01", "test.ping"), TRUE, 1), 0);
    },
  },
  async measure({ run, fleet }, salt) {
    const brine = await (await fleet("real")).grow(1);
    const [pings, bares]: [number[], number[]] = [[], []];
    // In turns, so that a busy moment slows both.
    for (let round = 0; round < run.rounds(31); round++) {
      pings.push(checked(await brine.brine("n01", "test.ping"), TRUE, 1));
      await brine.settle();
      bares.push((await run.command([process.execPath, "-e", "0"])).ms);
    }
    const work = "`brine ID test.ping`, whole process";
    return [
      fasterThanSalt(work, median(pings), salt, 8),
      atMost(work, median(pings), ["`node -e 0`", median(bares)], 2),
    ];
  },
};

export const down: Row = {
  name: "down",
  salt: {
    recorded: 16_500,
    async measure(fleet, run) {
      await (await fleet.grow(1)).stopMinion("n01");
      const report = async () => checked(await fleet.salt("n01", "test.ping"), SILENT, 1, 1);
      return medianOf(run.quick ? 1 : 3, report, 0);
    },
  },
  async measure({ run, fleet }, salt) {
    const brine = await (await fleet("real")).grow(1);
    await brine.dev("stop", "minion-n01");
    const ms = await medianOf(run.rounds(11), async () =>
      checked(await brine.brine("n01", "test.ping"), `${SILENT}. [Not connected]`, 1, 1),
    );
    await brine.dev("start", "minion-n01");
    return [fasterThanSalt("reporting a minion that is down", ms, salt, 50)];
  },
};

function onEveryMinion(name: string, words: string[], each: string, recorded: number, factor: number): Row {
  const sizeFor = (run: Run): number => (run.quick ? 5 : 50);
  return {
    name,
    salt: {
      recorded,
      async measure(fleet, run) {
        await fleet.grow(sizeFor(run));
        return medianOf(3, async () => checked(await fleet.salt("*", ...words), each, sizeFor(run)), 0);
      },
    },
    async measure({ run, fleet }, salt) {
      const brine = await (await fleet("real")).grow(sizeFor(run));
      if (!run.quick) await brine.untilTidied();
      const ms = await medianOf(run.rounds(15), async () => {
        await brine.settle();
        return checked(await brine.brine("*", ...words), each, sizeFor(run));
      });
      return [fasterThanSalt(`${sizeFor(run)} minion processes, \`${words.join(" ")}\``, ms, salt, factor)];
    },
  };
}

export const fleetPing = onEveryMinion("fleet-ping", ["test.ping"], TRUE, 5300, 20);
// Salt would read a bare `true` as a boolean. Nothing is printed but each id, so
// the exit code is what says that all succeeded.
export const fleetCommand = onEveryMinion("fleet-cmd", ["cmd.run", "/bin/true"], ":\n", 6100, 15);
