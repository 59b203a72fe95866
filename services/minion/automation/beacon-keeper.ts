import { type Beacon, type Reading, readBeacon, type Surroundings } from "../../../libs/beacons/index.ts";
import { describeFailure } from "../../../libs/bus/index.ts";
import { UnknownFunctionError } from "../../../libs/execution/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { nextJid } from "../../../libs/protocol/index.ts";
import { type Dict, dict, isEqual, isTruthy, pythonStr, type Value } from "../../../libs/python/index.ts";
import { createContext } from "../../../libs/site/index.ts";
import type { Parts } from "../jobs/parts.ts";
import { MAX_BACKLOG } from "../store/spool.ts";

/** Beacons leave the rest of the spool to the schedule and to `event.send`. */
const MAX_BEACON_BACKLOG = MAX_BACKLOG / 2;
/** How soon the start and the end of a state run are noticed. */
const TICK_MS = 1000;

/** Runs the minion's beacons. One whose definition is unchanged keeps what it has seen. */
export class BeaconKeeper {
  readonly #parts: Parts;
  readonly #running = new Map<string, { definition: Value; stop: AbortController }>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.signal.addEventListener("abort", () => this.update(dict()));
  }

  /** Gives the refusals. */
  update(all: Dict): string[] {
    const isOn = isTruthy(all.get("enabled") ?? true) && !this.#parts.signal.aborted;
    for (const [name, { definition, stop }] of this.#running) {
      if (isOn && isEqual(definition, all.get(name))) continue;
      stop.abort();
      this.#running.delete(name);
    }
    const refusals: string[] = [];
    for (const [key, definition] of all) {
      const name = pythonStr(key);
      if (name === "enabled" || this.#running.has(name)) continue;
      try {
        const beacon = readBeacon(name, definition);
        if (!isOn || !beacon.isEnabled) continue;
        const stop = new AbortController();
        this.#running.set(name, { definition, stop });
        void this.#keep(beacon, stop.signal).finally(() => beacon.sensor.close?.());
      } catch (error) {
        refusals.push(`The beacon "${name}" won't run: ${describeFailure(error).replace(/\.$/, "")}.`);
      }
    }
    return refusals;
  }

  async #keep(beacon: Beacon, signal: AbortSignal): Promise<void> {
    const { clock, workshop, spool, log } = this.#parts;
    const { name, sensor, everyMs } = beacon;
    const surroundings = this.#surroundings(signal);
    let stateRuns = workshop.stateRuns.ended;
    let lastProblem = "";
    let dueAt = clock.monotonic();
    while (!signal.aborted) {
      const isResting = (): boolean => beacon.restsDuringStates && workshop.stateRuns.begun > stateRuns;
      try {
        if (isResting()) {
          stateRuns = workshop.stateRuns.ended;
          await sensor.forget?.();
        } else if (clock.monotonic() >= dueAt) {
          dueAt = clock.monotonic() + everyMs;
          if (spool.backlog >= MAX_BEACON_BACKLOG)
            throw new Error(`It pauses while ${MAX_BEACON_BACKLOG} events are waiting for the log.`);
          const readings = await sensor.look(surroundings);
          // A state run that began meanwhile may be what it saw.
          if (!(sensor.forget && isResting()))
            for (const reading of readings) if (!signal.aborted) await this.#send(name, reading);
          lastProblem = "";
          if (beacon.runsOnce) return;
        }
      } catch (error) {
        const problem = describeFailure(error);
        if (problem !== lastProblem && !signal.aborted) {
          log.warn(`The beacon "${name}" failed: ${problem}`);
          await this.#send(name, { data: dict({ error: problem }) });
        }
        lastProblem = problem;
      }
      const waitMs = dueAt - clock.monotonic();
      await pause(
        clock,
        isResting() || (beacon.restsDuringStates && waitMs > TICK_MS) ? TICK_MS : waitMs,
        signal,
      );
    }
  }

  #surroundings(signal: AbortSignal): Surroundings {
    const { host, clock } = this.#parts;
    const context = createContext(host, { jid: nextJid("minion", clock.wall()), signal });
    return {
      now: () => clock.monotonic(),
      async call(fun, ...args) {
        // The site's own modules never run in the daemon.
        const found = await context.catalog.findBuiltin(fun);
        if (!found) throw new UnknownFunctionError(fun);
        return found.invoke(args, dict(), context);
      },
    };
  }

  async #send(name: string, { tag = "", data }: Reading): Promise<void> {
    const { config, outbox, random, log } = this.#parts;
    await outbox
      .fire({
        id: random.id(),
        tag: `salt/beacon/${config.id}/${name}/${tag}`.replace(/\p{Cc}/gu, "?"),
        data: new Map(data).set("id", config.id),
        beacon: name,
      })
      .catch((error: unknown) =>
        log.warn(`An event of the beacon "${name}" was not sent: ${describeFailure(error)}`),
      );
  }
}
