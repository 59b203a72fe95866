import {
  anyValue,
  bindArguments,
  either,
  flag,
  InvalidArgumentsError,
  integer,
  listOf,
  mapping,
  number,
  optional,
  text,
  withDefault,
} from "../execution/index.ts";
import type { Call } from "../protocol/index.ts";
import { type Dict, isDict, isTruthy, pythonStr, type Value } from "../python/index.ts";
import { readTimetable, TIMING_KEYS, type Timetable, type TimingRules } from "./timetable.ts";

export interface ScheduleEntry {
  readonly name: string;
  readonly call: Call;
  readonly timetable: Timetable;
  /** Each run is delayed by a time in this range. */
  readonly splayMs: readonly [number, number];
  readonly maxRunning: number;
  readonly runsOnStart: boolean | undefined;
  /** Whether one run makes up for those that were missed. */
  readonly catchesUp: boolean;
  /** Whether each run is recorded as a job. */
  readonly isRecorded: boolean;
  readonly isEnabled: boolean;
}

const params = {
  function: text,
  args: optional(listOf(anyValue)),
  job_args: optional(listOf(anyValue)),
  kwargs: optional(mapping),
  job_kwargs: optional(mapping),
  ...TIMING_KEYS,
  splay: withDefault(either(number, mapping), 0),
  maxrunning: withDefault(integer, 1),
  enabled: withDefault(flag, true),
  run_on_start: optional(flag),
  catch_up: optional(flag),
  return_job: withDefault(flag, true),
  jid_include: withDefault(flag, true),
  name: optional(text),
  metadata: optional(anyValue),
};

const LACKING = ["returner", "return_config", "return_kwargs", "skip_function", "dry_run"];
/** Directly under `schedule`, these are the default of every entry. */
const DEFAULTS = ["splay", "skip_during_range", "timezone", "skip_function"];
/** Salt saves these in `_schedule.conf`. Brine does their work by itself. */
const SALTS_OWN = /^__(mine_interval|master_|proxy_keepalive|ping_master)/;
const MAX_NAME_LENGTH = 255;

/** Whether a key directly under `schedule` names an entry. */
export function isEntryName(key: string): boolean {
  return key !== "enabled" && !DEFAULTS.includes(key) && !SALTS_OWN.test(key);
}

/** `schedule` holds the defaults. Throws an `InvalidArgumentsError`, which shows no value. */
export function readEntry(
  name: string,
  definition: Value,
  schedule: Dict,
  rules: TimingRules,
): ScheduleEntry {
  if (!isDict(definition)) throw new InvalidArgumentsError("it must be a mapping, with function and a time");
  if (name === "" || name.length > MAX_NAME_LENGTH || !isEntryName(name))
    throw new InvalidArgumentsError(
      `its name must be 1 to ${MAX_NAME_LENGTH} characters, and not a key of the schedule itself`,
    );
  const given = new Map([
    ...Array.from(schedule).filter(([key]) => DEFAULTS.includes(pythonStr(key))),
    ...definition,
  ]);
  for (const key of LACKING) {
    if (isTruthy(given.get(key))) throw new InvalidArgumentsError(`Brine lacks '${key}'; remove it`);
    given.delete(key);
  }
  const { named } = bindArguments({ params }, [], given);
  const { start, end } = isDict(named.splay)
    ? bindArguments({ params: { start: number, end: number } }, [], named.splay).named
    : { start: 0, end: named.splay };
  if (!(start >= 0 && end >= start && Number.isFinite(end)) || named.maxrunning < 1)
    throw new InvalidArgumentsError("splay can't be negative, and maxrunning must be 1 or more");
  const timetable = readTimetable(named, rules);
  return {
    name,
    call: {
      fun: named.function,
      args: named.args ?? named.job_args ?? [],
      kwargs: named.kwargs ?? named.job_kwargs ?? new Map(),
    },
    timetable,
    splayMs: [start * 1000, end * 1000],
    maxRunning: named.maxrunning,
    runsOnStart: named.run_on_start,
    catchesUp: named.catch_up ?? timetable.everyMs !== undefined,
    isRecorded: named.return_job,
    isEnabled: named.enabled && isTruthy(schedule.get("enabled") ?? true),
  };
}

export interface Schedule {
  /** Disabled ones too. */
  readonly entries: ScheduleEntry[];
  /** A sentence for each entry that Brine can't keep. The others stand. */
  readonly refusals: string[];
}

export function readSchedule(schedule: Value, rules: TimingRules): Schedule {
  const result: Schedule = { entries: [], refusals: [] };
  if (!isDict(schedule))
    return { ...result, refusals: ["The schedule won't run: it must map each name to a job."] };
  for (const [key, definition] of schedule) {
    const name = pythonStr(key);
    try {
      if (isEntryName(name)) result.entries.push(readEntry(name, definition, schedule, rules));
    } catch (error) {
      result.refusals.push(`The schedule's entry "${name}" won't run: ${(error as Error).message}.`);
    }
  }
  return result;
}

/** A name in `when` may stand for a time in `whens`, of the pillar or else the grains. */
export function minionRules(pillar: Dict | undefined, grains: Dict): TimingRules {
  return {
    shortestMs: 10,
    lookUpWhen(name) {
      const whens = [pillar?.get("whens"), grains.get("whens")].filter(isDict).find((each) => each.has(name));
      return whens && pythonStr(whens.get(name) ?? null);
    },
  };
}
