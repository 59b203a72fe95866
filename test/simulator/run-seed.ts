import { listKeys } from "../../libs/protocol/index.ts";
import { Dice } from "../support/dice.ts";
import { audit } from "./audit.ts";
import { FAULT_KINDS, inflict } from "./faults.ts";
import { Fleet } from "./fleet.ts";
import { drawOrchestrations, runOrchestration } from "./orchestrations.ts";
import { drawEvents, sendEvent } from "./reactions.ts";
import { admit, command, drawJob, runJob } from "./workload.ts";

const STORM_MS = 40_000;
const SETTLES_WITHIN_MS = 400_000;
const MINION_JOBS = 100;

export interface SeedOptions {
  /** The kinds of fault to draw from. */
  readonly kinds?: string[];
  onLine?(line: string): void;
}

/** Runs jobs through a storm of faults, lets the fleet settle, and audits it. The seed decides everything. */
export async function runSeed(seed: number, { kinds = FAULT_KINDS, onLine }: SeedOptions = {}) {
  const fleet = new Fleet(seed, onLine);
  const jobs = [];
  const onRejection = (error) => fleet.violations.push(`A promise was left to fail: ${error?.stack}`);
  process.on("unhandledRejection", onRejection);
  await fleet.scheduler.run(story(fleet, jobs, kinds)).catch((error) => fleet.violations.push(error.stack));
  // Node reports such promises between turns of its own loop.
  await new Promise(setImmediate);
  process.off("unhandledRejection", onRejection);
  return {
    violations: Array.from(new Set(fleet.violations)),
    digest: fleet.digest.digest("hex"),
    faults: fleet.troubles.map(({ kind }) => kind),
    database: fleet.database,
  };
}

async function story(fleet: Fleet, jobs, allKinds: string[]): Promise<void> {
  const { scheduler, violations } = fleet;
  const dice = new Dice(fleet.seed, "story");
  fleet.start();
  if (!(await admit(fleet, fleet.minions))) return void violations.push("The fleet never came up.");
  fleet.readyAt = scheduler.now;

  const sometime = (action) => scheduler.sleep(dice.fraction() * STORM_MS).then(action);
  const failures = (running) => running.catch((error) => violations.push(error.stack));
  for (let minionJobs = 0; minionJobs < MINION_JOBS; ) {
    const job = drawJob(fleet, dice);
    minionJobs += job.roster.length;
    jobs.push(job);
    failures(sometime(() => runJob(fleet, job)));
  }
  const ownDice = new Dice(fleet.seed, "orchestrations");
  fleet.orchestrations.push(...drawOrchestrations(fleet, ownDice));
  for (const run of fleet.orchestrations)
    failures(scheduler.sleep(ownDice.fraction() * 0.7 * STORM_MS).then(() => runOrchestration(fleet, run)));
  const eventDice = new Dice(fleet.seed, "events");
  fleet.events.push(...drawEvents(fleet, eventDice));
  for (const event of fleet.events)
    failures(scheduler.sleep(eventDice.fraction() * 0.9 * STORM_MS).then(() => sendEvent(fleet, event)));
  // With few kinds to a seed, each is met alone as well as in company.
  const kinds = dice.shuffled(allKinds).slice(0, dice.pick([1, 2, 3, 5, 8]));
  const faults = Array.from({ length: dice.between(2, 12) }, (_, at) =>
    sometime(() => inflict(fleet, new Dice(fleet.seed, `fault ${at}`), dice.pick(kinds), jobs)),
  );
  await Promise.all([...faults, scheduler.sleep(STORM_MS)]);

  await checkRecovery(fleet, jobs);
  const giveUpAt = scheduler.now + SETTLES_WITHIN_MS;
  while (audit(fleet, jobs).length > 0 && scheduler.now < giveUpAt) await scheduler.sleep(5000);
  violations.push(...audit(fleet, jobs));
}

/** No key has gone, and a job succeeds everywhere again, with no help but an admin's after a restore. */
async function checkRecovery(fleet: Fleet, jobs): Promise<void> {
  const { violations, minions } = fleet;
  if (!fleet.troubles.some(({ kind }) => kind === "broker restore")) {
    const { keys = [] } = (await fleet.insist((client) => client.ask(listKeys, {}))) ?? {};
    for (const { id, key } of minions)
      if (!keys.some(({ publicKey, state }) => publicKey === key.publicKey && state === "accepted"))
        violations.push(`The key of ${id} is no longer accepted.`);
  }
  for (const giveUpAt = fleet.scheduler.now + SETTLES_WITHIN_MS; fleet.scheduler.now < giveUpAt; ) {
    await admit(fleet, minions);
    const job = { kind: "last", roster: minions.map(({ id }) => id), request: { calls: command(1) } };
    jobs.push(job);
    await Promise.race([runJob(fleet, job), fleet.scheduler.sleep(SETTLES_WITHIN_MS)]);
    if (minions.every(({ id }) => job.concluded?.get(id)?.outcome === "succeeded")) return;
    await fleet.scheduler.sleep(5000);
  }
  violations.push("The fleet never recovered.");
}
