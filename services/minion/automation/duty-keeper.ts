import { describeFailure } from "../../../libs/bus/index.ts";
import { dutyPaths } from "../../../libs/config/index.ts";
import { Duties } from "../../../libs/duties/index.ts";
import { every, type Timer } from "../../../libs/platform/index.ts";
import { type Dict, isEqual } from "../../../libs/python/index.ts";
import type { Parts } from "../jobs/parts.ts";
import type { Scheduler } from "../jobs/scheduler.ts";
import { writeRefusals } from "../store/refused-duties.ts";
import type { BeaconKeeper } from "./beacon-keeper.ts";
import type { ScheduleKeeper } from "./schedule-keeper.ts";

/** How often a pillar that holds duties is asked for, so that one which is taken out of it stops. */
const PILLAR_EVERY_MS = 60_000;

/** Keeps the schedule and the beacons as their sources say, and tells the master what it refuses. */
export class DutyKeeper {
  readonly #parts: Parts;
  readonly #scheduler: Scheduler;
  #schedule: ScheduleKeeper | undefined;
  #beacons: BeaconKeeper | undefined;
  #pillarTimer: Timer | undefined;
  #logged: readonly string[] = [];

  constructor(parts: Parts, scheduler: Scheduler) {
    this.#parts = parts;
    this.#scheduler = scheduler;
  }

  /** `pillar` is `undefined` until a master has given it. */
  async update(pillar: Dict | undefined): Promise<void> {
    const { clock, host } = this.#parts;
    this.#pillarTimer?.cancel();
    if (!pillar || pillar.has("schedule") || pillar.has("beacons"))
      this.#pillarTimer = every(
        clock,
        PILLAR_EVERY_MS,
        () => void host.pillar().catch(() => undefined),
      ).unref();
    const refusals = await this.#apply(pillar).catch((error: unknown) => [
      `The schedule and beacons can't be read: ${describeFailure(error)}`,
    ]);
    this.#report(refusals);
  }

  async #apply(pillar: Dict | undefined): Promise<string[]> {
    const parts = this.#parts;
    const schedule = new Duties("schedule", parts.config, pillar);
    const beacons = new Duties("beacons", parts.config, pillar);
    if (schedule.all().size > 0 || parts.disk.changedAt(schedule.paths.cursors) !== undefined)
      this.#schedule ??= new (await import("./schedule-keeper.ts")).ScheduleKeeper(parts, this.#scheduler);
    if (beacons.all().size > 0)
      this.#beacons ??= new (await import("./beacon-keeper.ts")).BeaconKeeper(parts);
    return [
      ...schedule.refusals,
      ...(this.#schedule?.update(schedule, pillar) ?? []),
      ...beacons.refusals,
      ...(this.#beacons?.update(beacons.all()) ?? []),
    ];
  }

  #report(refusals: string[]): void {
    const { config, host, log } = this.#parts;
    for (const refusal of refusals) if (!this.#logged.includes(refusal)) log.error(refusal);
    this.#logged = refusals;
    const before = host.refusedDuties() ?? [];
    writeRefusals(dutyPaths(config.rootDir).refusals, refusals);
    // If this fails, the next greeting makes up for it.
    if (!isEqual(before, host.refusedDuties() ?? [])) host.recordGrains().catch(() => undefined);
  }
}
