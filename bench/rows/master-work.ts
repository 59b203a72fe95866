import { resolveTarget } from "../../libs/client/index.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { check, cpuMs, family, medianOf } from "../measure.ts";
import { fasterThanSalt, figure, type Row } from "../row.ts";
import { GRAIN_TARGET, GRAIN_TARGET_SHARE, pillarTree } from "../workloads.ts";
import { largeFleet, largeSize } from "./scale.ts";

/** CPU time on the master. Salt's is one call of its API; Brine's is the running master's, for a whole request. */

async function cpuToResolve(fleet: BrineFleet, expr: string, expected: number): Promise<number> {
  // Pillar is compiled in the master's child processes, which may start only now.
  const masterCpuMs = (): number => cpuMs(family([fleet.pid("master")]));
  const before = masterCpuMs();
  const { matched } = await fleet.client.ask(resolveTarget, { target: { type: "compound", expr } }, 120_000);
  const ms = masterCpuMs() - before;
  check(matched.length === expected, `${expr} selected ${matched.length} minions, not ${expected}.`);
  return ms;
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
    found = salt.utils.minions.CkMinions(opts).check_minions("${GRAIN_TARGET}", "compound")
    assert len(found["minions"]) == ${largeSize(run) * GRAIN_TARGET_SHARE}`,
        3,
      ),
  },
  async measure(bench, salt) {
    const size = largeSize(bench.run);
    const fleet = await largeFleet(bench);
    const resolve = () => cpuToResolve(fleet, GRAIN_TARGET, size * GRAIN_TARGET_SHARE);
    const ms = await medianOf(bench.run.rounds(21), resolve, 3);
    return [fasterThanSalt(`three-term grain target over ${figure(size)} minions, CPU`, ms, salt, 300)];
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
      return cpuToResolve(fleet, `I@release:${release} and I@users:eve:uid:2005 and I@app:node:SIM*`, size);
    };
    const ms = await medianOf(3, compileAll, 0);
    fleet.write({ "pillar/top.sls": "" });
    return [fasterThanSalt("compiling a five-file pillar, CPU per minion", ms / size, salt, 40)];
  },
};
