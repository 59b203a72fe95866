import { mkdirSync, readdirSync } from "node:fs";
import { coalesced } from "../../../libs/async/index.ts";
import { describeFailure } from "../../../libs/bus/index.ts";
import { dutyPaths } from "../../../libs/config/index.ts";
import { type Dict, isTruthy } from "../../../libs/python/index.ts";
import { watchFile } from "../host/watch-file.ts";
import type { Parts } from "../jobs/parts.ts";
import type { Scheduler } from "../jobs/scheduler.ts";
import type { DutyKeeper } from "./duty-keeper.ts";
import { announceStart } from "./start-event.ts";

function hasDuties(values: Dict | undefined): boolean {
  return isTruthy(values?.get("schedule")) || isTruthy(values?.get("beacons"));
}

/** What a minion does of its own accord. The code for a schedule and beacons is loaded once it has either. */
export class Automation {
  readonly #parts: Parts;
  readonly #scheduler: Scheduler;
  readonly #paths: ReturnType<typeof dutyPaths>;
  #pillar: Dict | undefined;
  #keeper: DutyKeeper | undefined;
  #hasBegun = false;

  constructor(parts: Parts, scheduler: Scheduler) {
    this.#parts = parts;
    this.#scheduler = scheduler;
    this.#paths = dutyPaths(parts.config.rootDir);
    parts.host.onPillar = (pillar) => {
      const isNew = pillar !== this.#pillar;
      this.#pillar = pillar;
      if (isNew && this.#hasBegun) void this.#look();
    };
  }

  /** Call it once the minion is ready for jobs, or has found that it must wait for a master. */
  begin(): void {
    const { folder, edits } = this.#paths;
    this.#hasBegun = true;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      watchFile(edits, this.#parts.signal, () => void this.#look());
    } catch (error) {
      this.#parts.log.warn(
        `Can't watch ${folder}, so changes to the schedule and beacons wait for a restart: ${describeFailure(error)}`,
      );
    }
    void this.#look();
  }

  /** Call it when a master first answers. */
  joined(): void {
    const { host, config } = this.#parts;
    void announceStart(this.#parts);
    if (isTruthy(config.opts.get("startup_states"))) void this.#runStartupStates(config.opts);
    // Otherwise the mine's update fetches it. One that doesn't render is reported by the doctor.
    if (!config.settings.mine_enabled) host.pillar().catch(() => undefined);
  }

  #runStartupStates(opts: Dict): Promise<void> {
    const kind = opts.get("startup_states");
    const [fun, key] =
      kind === "sls"
        ? ["state.sls", "sls_list"]
        : kind === "top"
          ? ["state.top", "top_file"]
          : ["state.highstate"];
    const call = { fun, args: key ? [opts.get(key) ?? null] : [], kwargs: new Map() };
    return this.#scheduler.run({ name: "startup_states", call, maxRunning: 1, isRecorded: true });
  }

  /** Never rejects. After a failure, the duties stay as they were. */
  readonly #look = coalesced(async () => {
    const { config, log, signal } = this.#parts;
    try {
      const isNeeded =
        hasDuties(config.opts) || hasDuties(this.#pillar) || readdirSync(this.#paths.folder).length > 0;
      if (isNeeded)
        this.#keeper ??= new (await import("./duty-keeper.ts")).DutyKeeper(this.#parts, this.#scheduler);
      if (!signal.aborted) await this.#keeper?.update(this.#pillar);
    } catch (error) {
      log.error(`The schedule and beacons can't be read: ${describeFailure(error)}`);
    }
  });
}
