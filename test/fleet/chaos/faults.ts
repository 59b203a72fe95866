import { setTimeout as sleep } from "node:timers/promises";
import { listProcessIds, processStat } from "../../../libs/host/system/index.ts";
import { Dice } from "../../support/dice.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

const ROLES = ["broker", "master", "jobcache", "database", "minion"] as const;
const ACTIONS = ["kill", "freeze", "restart"] as const;
export const FAULT_KINDS = ROLES.flatMap((role) => ACTIONS.map((action) => `${action} ${role}`));

const FAULTS_AT_ONCE = 2;
const LONG_FAULT_SHARE = 0.06;
const PARENT_FIELD = 1;

export interface Fault {
  readonly action: string;
  readonly role: string;
  /** The sandbox's name for the process. */
  readonly victim: string;
  readonly holdMs: number;
  readonly calmMs: number;
}

/** An endless schedule. Each round of it holds every kind of fault once. */
export function* faultSchedule(seed: number, processes: string[], longestMs: number): Generator<Fault> {
  const dice = new Dice(seed, "faults");
  for (;;) {
    for (const [action, role] of dice.shuffled(FAULT_KINDS).map((kind) => kind.split(" "))) {
      const victim = dice.pick(processes.filter((name) => name.startsWith(role)));
      const holdMs = dice.between(100, dice.fraction() < LONG_FAULT_SHARE ? longestMs : 1500);
      yield { action, role, victim, holdMs, calmMs: dice.between(200, 1200) };
    }
  }
}

/** Applies and heals faults, a few at once but one for each role, while `goesOn` says so. Adds each to `landed`. */
export async function inflict(
  sandbox: TestSandbox,
  schedule: Iterator<Fault>,
  landed: Fault[],
  goesOn: (begun: number) => boolean,
): Promise<void> {
  const lastOfRole = new Map<string, Promise<unknown>>();
  let begun = 0;
  const lane = async (): Promise<void> => {
    while (goesOn(begun)) {
      begun++;
      const fault: Fault = schedule.next().value;
      const healed = Promise.resolve(lastOfRole.get(fault.role)).then(() => applyAndHeal(sandbox, fault));
      lastOfRole.set(fault.role, healed);
      await healed;
      landed.push(fault);
      await sleep(fault.calmMs);
    }
  };
  const lanes = await Promise.allSettled(Array.from({ length: FAULTS_AT_ONCE }, lane));
  for (const result of lanes) if (result.status === "rejected") throw result.reason;
}

async function applyAndHeal(sandbox: TestSandbox, { action, victim, holdMs }: Fault): Promise<void> {
  const pid = sandbox.pid(victim);
  if ((processStat(pid)?.[0] ?? "Z") === "Z") throw new Error(`${victim} ended of its own accord.`);
  sandbox.write(
    "log/faults.log",
    `${sandbox.read("log/faults.log")}${new Date().toISOString()} ${action} ${victim} ${holdMs} ms\n`,
  );
  if (action === "freeze") {
    process.kill(pid, "SIGSTOP");
    // PostgreSQL's work is done by its children.
    const children = victim === "database" ? childrenOf(pid) : [];
    for (const child of children) process.kill(child, "SIGSTOP");
    await sleep(holdMs);
    for (const each of [...children, pid]) process.kill(each, "SIGCONT");
    return;
  }
  await (action === "kill" ? sandbox.kill(victim) : sandbox.stop(victim));
  await sleep(holdMs);
  await sandbox.start(victim);
}

function childrenOf(parent: number): number[] {
  return listProcessIds().filter((pid) => Number(processStat(pid)?.[PARENT_FIELD]) === parent);
}
