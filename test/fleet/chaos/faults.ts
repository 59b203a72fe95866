import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { processStat } from "../../../libs/host/system/index.ts";
import { Dice } from "../../support/dice.ts";
import { type Blow, FAULT_KINDS, ON_FITTED_MINIONS } from "./fault-kinds.ts";
import type { Rig } from "./rig.ts";

const FAULTS_AT_ONCE = 2;
const LONG_FAULT_SHARE = 0.04;

export interface Fault extends Blow {
  readonly kind: string;
  readonly calmMs: number;
}

/** An endless schedule. Each round of it holds each of the kinds once. */
export function* faultSchedule(
  { seed, kinds, longestFaultMs },
  processes: string[],
  fitted: string[],
): Generator<Fault> {
  const dice = new Dice(seed, "faults");
  for (;;) {
    for (const kind of dice.shuffled(kinds)) {
      const { role, action } = FAULT_KINDS.get(kind);
      const needsFitting = role === "minion" && action in ON_FITTED_MINIONS;
      const victim = dice.pick(needsFitting ? fitted : processes.filter((name) => name.startsWith(role)));
      const holdMs = dice.between(100, dice.fraction() < LONG_FAULT_SHARE ? longestFaultMs : 1500);
      yield {
        kind,
        victim,
        holdMs,
        stepSeconds: dice.pick([-120, -5, 5, 120]),
        calmMs: dice.between(200, 1200),
      };
    }
  }
}

/**
 * Applies and heals faults while `goesOn` says so, and adds each to `landed`. A few run at once, but only one
 * on each minion, and on each other role.
 */
export async function inflict(
  rig: Rig,
  schedule: Iterator<Fault>,
  landed: Fault[],
  goesOn: (begun: number) => boolean,
): Promise<void> {
  const lastOn = new Map<string, Promise<unknown>>();
  let begun = 0;
  const lane = async (): Promise<void> => {
    while (goesOn(begun)) {
      begun++;
      const fault: Fault = schedule.next().value;
      const { role } = FAULT_KINDS.get(fault.kind);
      const place = role === "minion" ? fault.victim : role;
      const healed = Promise.resolve(lastOn.get(place)).then(() => applyAndHeal(rig, fault));
      lastOn.set(place, healed);
      await healed;
      landed.push(fault);
      await sleep(fault.calmMs);
    }
  };
  const lanes = await Promise.allSettled(Array.from({ length: FAULTS_AT_ONCE }, lane));
  for (const result of lanes) if (result.status === "rejected") throw result.reason;
}

function applyAndHeal(rig: Rig, fault: Fault): Promise<void> {
  const { kind, victim, holdMs } = fault;
  const { sandbox } = rig;
  if ((processStat(sandbox.pid(victim))?.[0] ?? "Z") === "Z")
    throw new Error(`${victim} ended of its own accord.`);
  appendFileSync(
    sandbox.path("log/faults.log"),
    `${new Date().toISOString()} ${kind} on ${victim}, ${holdMs} ms\n`,
  );
  return FAULT_KINDS.get(kind).strike(rig, fault);
}
