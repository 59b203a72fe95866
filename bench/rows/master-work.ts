import { simulatedId } from "../../infra/sandbox/fleet.ts";
import { resolveTarget } from "../../libs/client/index.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { check, cpuMs, family, median, medianOf, untilAtRest } from "../measure.ts";
import { atMost, duration, fasterThanSalt, figure, type Row } from "../row.ts";
import { GRAIN_TARGET_SHARE, grainTarget, pillarTree, ROLES } from "../workloads.ts";
import { largeFleet, largeSize } from "./scale.ts";

/** CPU time on the master. Salt's is one call of its API; Brine's is the running master's, for a whole request. */

const RESTING_SHARE_OF_A_CORE = 0.02;

async function masterCpuMs(fleet: BrineFleet, work: () => Promise<unknown>): Promise<number> {
  // Pillar is compiled in the master's child processes, which may start only now.
  const spent = (): number => cpuMs(family([fleet.pid("master")]));
  const before = spent();
  await work();
  return spent() - before;
}

/** `isMeant` is given each minion's place in the fleet. */
function cpuToResolve(
  fleet: BrineFleet,
  size: number,
  expr: string,
  isMeant: (at: number) => boolean,
): Promise<number> {
  const meant = Array.from({ length: size }, (_, at) => at)
    .filter(isMeant)
    .map((at) => simulatedId(at + 1))
    .join();
  return masterCpuMs(fleet, async () => {
    const { matched } = await fleet.client.ask(
      resolveTarget,
      // As `--preview-target` asks.
      { target: { type: "compound", expr }, omitsGroups: true },
      120_000,
    );
    check(matched.join() === meant, `${expr} selected ${matched.length} minions, and not the right ones.`);
  });
}

export const target: Row = {
  name: "target",
  salt: {
    recorded: 3300,
    measure: (fleet, run) =>
      fleet.timeInPython(
        `
import salt.cache, salt.utils.minions
opts.update(pki_dir=sys.argv[1] + "/large/pki", cachedir=sys.argv[1] + "/large/cache")
os.makedirs(opts["pki_dir"] + "/minions")
cache = salt.cache.factory(opts)
for at in range(${largeSize(run)}):
    name = "sim%05d" % at
    open(opts["pki_dir"] + "/minions/" + name, "w").close()
    own = dict(id=name, role="db" if at % 4 else "web", environment="staging" if at % 5 == 4 else "prod")
    cache.store("minions/" + name, "data", {"grains": {**grains, **own}, "pillar": {}})
def work():
    found = salt.utils.minions.CkMinions(opts).check_minions("${grainTarget("web")}", "compound")
    assert len(found["minions"]) == ${largeSize(run) * GRAIN_TARGET_SHARE}`,
        3,
      ),
  },
  async measure(bench, salt) {
    const size = largeSize(bench.run);
    const fleet = await largeFleet(bench);
    await fleet.settle();
    // It may still be collecting the garbage of earlier rows.
    await untilAtRest("the master", [fleet.pid("master")], RESTING_SHARE_OF_A_CORE);
    let round = 0;
    const resolveNext = () => {
      // No two rounds have the same text, and none selects the minions of the one before.
      const role = ++round % ROLES.length;
      const expr = grainTarget(`${ROLES[role]}${"*".repeat(Math.floor(round / ROLES.length))}`);
      return cpuToResolve(fleet, size, expr, (at) => at % 4 === role && at % 5 !== 4);
    };
    const ms = await medianOf(bench.run.rounds(21), resolveNext, 3);
    const unused = "G@rack:? and G@simulated:True and G@cpuarch:*";
    const firstMs = await cpuToResolve(fleet, size, unused, (at) => at % 40 < 10);
    const pingOne = (expr: string) => masterCpuMs(fleet, () => fleet.ping(expr, 1));
    const [byGlob, byId]: [number[], number[]] = [[], []];
    for (let number = 1; number <= 21; number++) {
      byGlob.push(await pingOne(`${simulatedId(number)}*`));
      byId.push(await pingOne(simulatedId(number)));
    }
    const work = `three-term grain target over ${figure(size)} minions, CPU`;
    return [
      fasterThanSalt(work, ms, salt, 1000),
      {
        work: "the same, on three grains that no target has used yet",
        brine: duration(firstMs),
        against: `Salt: ${duration(salt)}`,
        result: `${figure(salt / firstMs)}× faster`,
        target: "measured",
      },
      atMost(
        "a job on one of them by a glob, master's CPU",
        median(byGlob),
        ["by its id", median(byId)],
        1.5,
      ),
    ];
  },
};

export const pillar: Row = {
  name: "pillar",
  salt: {
    recorded: 41,
    async measure(fleet, run) {
      fleet.write(pillarTree(1));
      const ms = await fleet.timeInPython(
        `
import salt.pillar
def work():
    own = {**grains, "id": "sim00001", "role": "web", "environment": "prod", "rack": 1}
    found = salt.pillar.Pillar(opts, own, "sim00001", None).compile_pillar()
    assert len(found["users"]) == 5 and found["sysctl"]["net.core.somaxconn"] == 4096`,
        run.rounds(21),
      );
      // The other rows run without pillar.
      fleet.write({ "pillar/top.sls": "" });
      return ms;
    },
  },
  async measure(bench, salt) {
    const size = largeSize(bench.run);
    const fleet = await largeFleet(bench);
    let release = 0;
    const compileAll = (): Promise<number> => {
      fleet.write(pillarTree(++release));
      return cpuToResolve(
        fleet,
        size,
        `I@release:${release} and I@users:eve:uid:2005 and I@app:node:SIM* and I@app:workers:16`,
        (at) => at % 5 !== 4,
      );
    };
    const ms = await medianOf(3, compileAll, 0);
    fleet.write({ "pillar/top.sls": "" });
    return [fasterThanSalt("compiling a five-file pillar, CPU per minion", ms / size, salt, 100)];
  },
};
