import {
  type ArgumentsOf,
  bindArguments,
  flag,
  InvalidArgumentsError,
  listOf,
  mapping,
  number,
  optional,
  text,
  withDefault,
} from "../execution/index.ts";
import type { Dict } from "../python/index.ts";
import {
  checkZone,
  earliestOf,
  isBetween,
  type NextTime,
  onlyAt,
  parseCron,
  parseDate,
  parseMoment,
  type Zone,
} from "./times.ts";

/** When an entry of a schedule falls due. */
export interface Timetable {
  readonly next: NextTime;
  /** Of an interval, whose `next` counts from any time that it is given. */
  readonly everyMs: number | undefined;
  readonly zone: Zone;
  /** Differs when the times do. */
  readonly signature: string;
  /** Whether a run that is due then is wanted. */
  allows(time: number): boolean;
}

const span = withDefault(number, 0);
const dates = withDefault(listOf(mapping), []);

export const TIMING_KEYS = {
  seconds: span,
  minutes: span,
  hours: span,
  days: span,
  cron: optional(text),
  when: optional(listOf(text)),
  once: optional(text),
  once_fmt: optional(text),
  timezone: optional(text),
  range: optional(mapping),
  skip_during_range: optional(mapping),
  run_after_skip_range: withDefault(flag, false),
  after: optional(text),
  until: optional(text),
  run_explicit: dates,
  skip_explicit: dates,
};

type Timing = ArgumentsOf<typeof TIMING_KEYS>;

export interface TimingRules {
  readonly shortestMs: number;
  /** The phrase that a name in `when` stands for. */
  lookUpWhen?(name: string): string | undefined;
}

export function readTimetable(timing: Timing, { shortestMs, lookUpWhen }: TimingRules): Timetable {
  const { cron, once, once_fmt, timezone: zone } = timing;
  checkZone(zone);
  const when = timing.when?.map((name) => lookUpWhen?.(name) ?? name);
  const intervalMs = 1000 * (timing.seconds + 60 * (timing.minutes + 60 * (timing.hours + 24 * timing.days)));
  const everyMs = intervalMs || undefined;
  if ([everyMs, cron, when, once].filter((given) => given !== undefined).length !== 1)
    throw new InvalidArgumentsError(
      "it needs exactly one of cron, when, once, and an interval in seconds, minutes, hours or days",
    );
  if (everyMs !== undefined && !(everyMs >= shortestMs && Number.isFinite(everyMs)))
    throw new InvalidArgumentsError(`its interval must be at least ${shortestMs} ms`);
  const times = [
    ...(when ?? []).map((phrase) => parseMoment("when", phrase, zone).next),
    ...readDates("run_explicit", timing.run_explicit, zone).map(onlyAt),
  ];
  if (everyMs !== undefined) times.push((after) => after + everyMs);
  if (cron !== undefined) times.push(parseCron(cron, zone));
  if (once !== undefined) times.push(onlyAt(parseDate("once", once, once_fmt, zone)));

  const skipped = readDates("skip_explicit", timing.skip_explicit, zone);
  const conditions = [(time: number) => !skipped.includes(time - (time % 1000))];
  if (timing.range) conditions.push(readRange("range", timing.range, zone).holds);
  if (timing.skip_during_range) {
    const { holds, end } = readRange("skip_during_range", timing.skip_during_range, zone);
    conditions.push((time) => !holds(time));
    if (timing.run_after_skip_range) times.push(end);
  }
  if (timing.after !== undefined) conditions.push(hasPassed("after", timing.after, zone));
  if (timing.until !== undefined) {
    const isOver = hasPassed("until", timing.until, zone);
    conditions.push((time) => !isOver(time));
  }
  return {
    next: earliestOf(times),
    everyMs,
    zone,
    signature: JSON.stringify([everyMs, cron, when, once, zone]),
    allows: (time) => conditions.every((holds) => holds(time)),
  };
}

function readDates(key: string, given: readonly Dict[], zone: Zone): number[] {
  return given.map((date) => {
    const { time, time_fmt } = bindArguments(
      { params: { time: text, time_fmt: optional(text) } },
      [],
      date,
    ).named;
    return parseDate(key, time, time_fmt, zone);
  });
}

function readRange(key: string, given: Dict, zone: Zone): { holds(time: number): boolean; end: NextTime } {
  const params = { start: text, end: text, invert: withDefault(flag, false) };
  const { named } = bindArguments({ params }, [], given);
  const [start, end] = [
    parseMoment(`${key}: start`, named.start, zone),
    parseMoment(`${key}: end`, named.end, zone),
  ];
  const isOrdered =
    start.fixed === undefined || end.fixed === undefined
      ? start.fixed === end.fixed && start.isDaily === end.isDaily && start.next(0) !== end.next(0)
      : start.fixed < end.fixed;
  if (!isOrdered)
    throw new InvalidArgumentsError(`'${key}' must end after it starts, with both times in the same form`);
  return { holds: (time) => isBetween(start.next, end.next, time) !== named.invert, end: end.next };
}

/** A time of day has passed from then until midnight. */
function hasPassed(key: string, phrase: string, zone: Zone): (time: number) => boolean {
  const { next, fixed, isDaily } = parseMoment(key, phrase, zone);
  if (fixed !== undefined) return (time) => time >= fixed;
  if (!isDaily) throw new InvalidArgumentsError(`'${key}' must be a full date, or a time of day`);
  const midnight = parseCron("0 0 * * *", zone);
  return (time) => !isBetween(midnight, next, time);
}
