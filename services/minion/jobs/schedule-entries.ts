import {
  anyValue,
  bindArguments,
  either,
  flag,
  integer,
  listOf,
  mapping,
  number,
  optional,
  text,
  withDefault,
} from "../../../libs/execution/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";
import { type Dict, isDict, pythonStr, type Value } from "../../../libs/python/index.ts";

export interface ScheduleEntry {
  readonly name: string;
  readonly call: Call;
  readonly everyMs: number;
  /** A random delay in this range is added to each run. */
  readonly splayMs: readonly [number, number];
  readonly maxRunning: number;
  readonly runsOnStart: boolean;
  /** Whether each run is recorded as a job. */
  readonly isRecorded: boolean;
}

const SHORTEST_MS = 10;
const span = withDefault(number, 0);

const ENTRY = {
  params: {
    function: text,
    args: optional(listOf(anyValue)),
    job_args: optional(listOf(anyValue)),
    kwargs: optional(mapping),
    job_kwargs: optional(mapping),
    seconds: span,
    minutes: span,
    hours: span,
    days: span,
    splay: withDefault(either(number, mapping), 0),
    maxrunning: withDefault(integer, 1),
    enabled: withDefault(flag, true),
    run_on_start: withDefault(flag, true),
    return_job: withDefault(flag, true),
    jid_include: withDefault(flag, true),
    name: optional(text),
  },
};

function readEntry(name: string, definition: Value): ScheduleEntry[] {
  if (!isDict(definition)) throw new Error("it must be a mapping with function and seconds");
  const { named } = bindArguments(ENTRY, [], definition);
  const everyMs = 1000 * (named.seconds + 60 * (named.minutes + 60 * (named.hours + 24 * named.days)));
  if (!(everyMs >= SHORTEST_MS))
    throw new Error(`it needs seconds, minutes, hours or days, of at least ${SHORTEST_MS} ms together`);
  const { start, end } = isDict(named.splay)
    ? bindArguments({ params: { start: number, end: number } }, [], named.splay).named
    : { start: 0, end: named.splay };
  if (start < 0 || end < start || named.maxrunning < 1)
    throw new Error("splay can't be negative, and maxrunning must be 1 or more");
  const call = {
    fun: named.function,
    args: named.args ?? named.job_args ?? [],
    kwargs: named.kwargs ?? named.job_kwargs ?? new Map(),
  };
  const splayMs = [start * 1000, end * 1000] as const;
  const entry = {
    name,
    call,
    everyMs,
    splayMs,
    maxRunning: named.maxrunning,
    runsOnStart: named.run_on_start,
    isRecorded: named.return_job,
  };
  return named.enabled ? [entry] : [];
}

/** Reads the `schedule` key. An entry that Brine can't keep is refused by name, and the others stand. */
export function readSchedule(opts: Dict, refuse: (message: string) => void): ScheduleEntry[] {
  const schedule = opts.get("schedule") ?? new Map();
  if (!isDict(schedule)) refuse("The schedule won't run: it must map each name to a job.");
  if (!isDict(schedule) || schedule.get("enabled") === false) return [];
  return Array.from(schedule).flatMap(([key, definition]) => {
    try {
      return key === "enabled" ? [] : readEntry(pythonStr(key), definition);
    } catch (error) {
      refuse(`The schedule's entry "${pythonStr(key)}" won't run: ${(error as Error).message}.`);
      return [];
    }
  });
}
