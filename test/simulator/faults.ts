import { changeKeys, issueOperator, revokeOperator, subjects } from "../../libs/protocol/index.ts";
import { keyOf } from "./papers.ts";
import { admit, command, runJob } from "./workload.ts";
import { SimDisk } from "./world/disk.ts";
import { Host } from "./world/host.ts";
import { SYNC_INTERVAL_MS } from "./world/store.ts";

/** Mostly short, and now and then longer than every time limit. */
const duration = (dice): number => (dice.chance(0.25) ? dice.between(8000, 45_000) : dice.between(50, 8000));

async function holding(fleet, dice, object, change): Promise<void> {
  const before = Object.fromEntries(Object.keys(change).map((key) => [key, object[key]]));
  Object.assign(object, change);
  await fleet.scheduler.sleep(duration(dice));
  Object.assign(object, before);
}

function nextWriteAboutAJob({ store, scheduler }): Promise<unknown> {
  const written = new Promise((resolve) => {
    store.onAdd = (subject) => subject === subjects.job && resolve(subject);
  });
  return Promise.race([written, scheduler.sleep(3000)]);
}

/** Each fault strikes one service, and resolves once that is whole again. `start` starts it anew. */
const ON_ANY = {
  async crash({ fleet, dice, host, start }) {
    host.process.die();
    await fleet.scheduler.sleep(duration(dice));
    start();
  },
  async stall({ fleet, dice, host }) {
    // By chance alone, it would hardly ever fall between a release and its dispatch.
    if (dice.chance(0.5)) await nextWriteAboutAJob(fleet);
    await host.process.stall(duration(dice));
  },
  async "clock step"({ dice, host }) {
    host.wallOffsetMs += dice.pick([-120_000, -5000, 5000, 120_000]);
  },
};

const ON_CLIENTS = {
  async reset({ host }) {
    for (const link of host.process.links) link.reset();
  },
  async partition({ fleet, dice, host }) {
    await holding(fleet, dice, host, { isCutOff: true });
    for (const link of new Set([...host.process.links, ...fleet.broker.process.links]))
      if (link.client.host === host) link.heal();
  },
  delay: ({ fleet, dice, host }) =>
    holding(fleet, dice, host, { extraDelayMs: dice.pick([50, 500, 3000, 7000]) }),
};

const ON_WRITERS = {
  "lost acknowledgements": ({ fleet, dice, host }) =>
    holding(fleet, dice, host, { acksToLose: dice.between(1, 3) }),
  "full disk": ({ fleet, dice, host }) => holding(fleet, dice, host.disk, { isFull: true }),
  async "power loss"({ fleet, dice, host, start }) {
    host.losePower();
    await fleet.scheduler.sleep(duration(dice));
    start();
  },
  async "crash in a write"({ fleet, dice, host, start }) {
    await holding(fleet, dice, host.process, { writesToLive: dice.between(0, 6) });
    if (!host.process.isAlive) start();
  },
};

const ON_MINIONS = {
  async stop({ fleet, dice, host, start }) {
    await host.process.stop();
    await fleet.scheduler.sleep(duration(dice));
    start();
  },
  "slow link": ({ fleet, dice, host }) => holding(fleet, dice, host, { uplinkBytesPerMs: 30 }),
  async "cloned key"({ fleet, dice, host, minion, start }) {
    const clone = new Host(fleet, `${host.name}-clone@${fleet.scheduler.now}`);
    clone.disk = host.disk.copy();
    fleet.startMinion(minion, clone);
    await fleet.scheduler.sleep(duration(dice));
    await dice.pick([ON_ANY.crash, ON_CLIENTS.reset, ON_CLIENTS.partition])({ fleet, dice, host, start });
    await fleet.scheduler.sleep(duration(dice));
    await clone.process.stop();
  },
  async rebuild({ fleet, dice, host, minion, start, jobs }) {
    host.process.die();
    await queueJobFor(fleet, minion, jobs, "admin");
    const keys = [{ minion: minion.id, publicKey: minion.key.publicKey }];
    await fleet.insist((client) => client.ask(changeKeys, { action: "delete", keys }));
    await fleet.scheduler.sleep(duration(dice));
    Object.assign(host, { disk: new SimDisk() });
    minion.rebuilds = (minion.rebuilds ?? 0) + 1;
    minion.key = keyOf(`${minion.id} rebuilt ${minion.rebuilds}`);
    start();
    await admit(fleet, [minion]);
  },
  async "revoked author"({ fleet, host, minion, start, jobs }) {
    const name = `author${jobs.filter(({ kind }) => kind === "async").length}-${minion.id}`;
    host.process.die();
    const operator = { name, role: "operator", publicKey: keyOf(name).publicKey };
    await fleet.insist((client) => client.ask(issueOperator, operator));
    const job = await queueJobFor(fleet, minion, jobs, name);
    await fleet.insist((client) => client.ask(revokeOperator, { name }));
    // It may have been released before the master knew the minion to be down.
    await fleet.scheduler.sleep(6000);
    job.isForbidden = true;
    start();
  },
};

async function queueJobFor(fleet, minion, jobs, user: string) {
  const job = { kind: "async", roster: [minion.id], request: { calls: command(10), queueSeconds: 120 } };
  jobs.push(job);
  await fleet.scheduler.sleep(100);
  await runJob(fleet, job, user);
  return job;
}

const ON_BROKER = {
  "full disk": ({ fleet, dice }) => holding(fleet, dice, fleet.store, { isFull: true }),
  async "lost tail"({ fleet, dice, host, start, trouble }) {
    const { scheduler, store } = fleet;
    host.process.die({ closesSockets: dice.chance(0.5) });
    trouble.lostSince = Math.max(
      scheduler.now - dice.pick([200, 3000, 20_000, SYNC_INTERVAL_MS]),
      fleet.readyAt,
    );
    store.loseTail(trouble.lostSince);
    await scheduler.sleep(duration(dice));
    start();
  },
  /** The broker and the masters all go back to a backup. Only the minions know what has happened since. */
  async restore({ fleet, dice, host, start, trouble }) {
    const { scheduler, masterHosts } = fleet;
    const backup = { store: fleet.store.copy(), disks: masterHosts.map(({ disk }) => disk.copy()) };
    trouble.lostSince = scheduler.now;
    await scheduler.sleep(dice.pick([3000, 75_000]));
    for (const each of [host, ...masterHosts]) each.process.die();
    await scheduler.sleep(1000);
    fleet.store = backup.store;
    start();
    for (const [at, master] of masterHosts.entries()) {
      master.process.die();
      master.disk = backup.disks[at];
      fleet.startMaster(master);
    }
  },
};

const ON_JOBCACHE = {
  async restore({ fleet, dice }) {
    const backup = fleet.database.copy();
    await fleet.scheduler.sleep(duration(dice));
    // Events that the log has trimmed since the backup would be gone for good.
    if (!fleet.settings.event_log_seconds) fleet.database = backup;
  },
};

const BY_ROLE = {
  broker: { ...ON_ANY, ...ON_BROKER },
  master: { ...ON_ANY, ...ON_CLIENTS, ...ON_WRITERS },
  minion: { ...ON_ANY, ...ON_CLIENTS, ...ON_WRITERS, ...ON_MINIONS },
  jobcache: { crash: ON_ANY.crash, stall: ON_ANY.stall, ...ON_CLIENTS, ...ON_JOBCACHE },
};

/** Such as "master stall". */
export const FAULT_KINDS = Object.entries(BY_ROLE).flatMap(([role, faults]) =>
  Object.keys(faults).map((name) => `${role} ${name}`),
);

function victimOf(fleet, dice, role: string) {
  if (role === "broker") return { host: fleet.brokerHost, start: () => fleet.startBroker() };
  if (role === "jobcache") return { host: fleet.jobcacheHost, start: () => fleet.startJobcache() };
  if (role === "master") {
    const host = dice.pick(fleet.masterHosts);
    return { host, start: () => host.process.isAlive || fleet.startMaster(host) };
  }
  const minion = dice.pick(fleet.minions);
  return { host: minion.host, minion, start: () => fleet.startMinion(minion) };
}

/** Strikes once, unless the victim is already struck, and notes the trouble for the audit. */
export async function inflict(fleet, dice, kind: string, jobs): Promise<void> {
  const [, role, name] = /^(\S+) (.*)/.exec(kind);
  const victim = victimOf(fleet, dice, role);
  if (fleet.troubles.some(({ host, to }) => host === victim.host && to === undefined)) return;
  const trouble = { kind, host: victim.host, minion: victim.minion?.id, from: fleet.scheduler.now };
  fleet.troubles.push(trouble);
  fleet.trace("fault", `${kind} on ${victim.host.name}`);
  await BY_ROLE[role][name]({ fleet, dice, jobs, trouble, ...victim });
  trouble.to = fleet.scheduler.now;
  fleet.trace("fault", `${kind} on ${victim.host.name} is over`);
}
