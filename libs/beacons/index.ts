import {
  bindArguments,
  flag,
  InvalidArgumentsError,
  number,
  optional,
  text,
  withDefault,
} from "../execution/index.ts";
import { type Dict, isDict, type Value } from "../python/index.ts";
import { diskusage, load, memusage, service } from "./gauges.ts";
import { inotify } from "./inotify.ts";
import type { Sensor } from "./sensor.ts";

export type { Reading, Surroundings } from "./sensor.ts";

const SENSORS = new Map<string, (settings: Dict) => Sensor>(
  Object.entries({ diskusage, inotify, load, memusage, service }),
);
export const BEACON_KINDS: readonly string[] = Array.from(SENSORS.keys());

const SHORTEST_SECONDS = 0.1;

const params = {
  beacon_module: optional(text),
  interval: withDefault(number, 1),
  enabled: withDefault(flag, true),
  run_once: withDefault(flag, false),
  disable_during_state_run: withDefault(flag, false),
};

export interface Beacon {
  readonly name: string;
  readonly sensor: Sensor;
  readonly everyMs: number;
  readonly isEnabled: boolean;
  readonly runsOnce: boolean;
  readonly restsDuringStates: boolean;
}

/** Throws an error that says what is wrong with the definition. */
export function readBeacon(name: string, definition: Value): Beacon {
  const items = [definition].flat();
  if (!items.every(isDict)) throw new InvalidArgumentsError("it must be a list of mappings");
  const given = new Map(items.flatMap((item) => [...item]));
  const { named, surplus } = bindArguments({ params, varkwargs: "settings" }, [], given);
  const makeSensor = SENSORS.get(named.beacon_module ?? name);
  if (!makeSensor)
    throw new InvalidArgumentsError(
      `Brine lacks that beacon. Its name, or beacon_module, must be one of ${BEACON_KINDS.join(", ")}`,
    );
  if (!(named.interval >= SHORTEST_SECONDS))
    throw new InvalidArgumentsError(`'interval' must be at least ${SHORTEST_SECONDS} seconds`);
  return {
    name,
    sensor: makeSensor(surplus.kwargs),
    everyMs: named.interval * 1000,
    isEnabled: named.enabled,
    runsOnce: named.run_once,
    restsDuringStates: named.disable_during_state_run,
  };
}
