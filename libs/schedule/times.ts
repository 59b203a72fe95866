import { Cron } from "croner";
import { InvalidArgumentsError } from "../execution/index.ts";

/** The first of some times that is later than `after`. All are in milliseconds since 1970. */
export type NextTime = (after: number) => number | undefined;

/** What a phrase such as `Monday 5:00pm` stands for. */
export interface Moment {
  readonly next: NextTime;
  /** Of a phrase with a full date. */
  readonly fixed?: number;
  readonly isDaily?: boolean;
}

/** `undefined` is the host's own. */
export type Zone = string | undefined;

export function checkZone(zone: Zone): void {
  try {
    if (zone !== undefined) new Intl.DateTimeFormat("en", { timeZone: zone });
  } catch {
    throw new InvalidArgumentsError("'timezone' must be the name of a zone, such as Europe/Berlin or UTC");
  }
}

export function formatTime(time: number, timeZone: Zone): string {
  return new Date(time).toLocaleString("sv-SE", { timeZone }).replace(" ", "T");
}

/** `undefined` for a pattern that is malformed, or names no time that exists. */
function timesOf(pattern: string, timezone: Zone): NextTime | undefined {
  try {
    const cron = new Cron(pattern, { timezone, sloppyRanges: true, fixedTimeRule: "no-wildcard" });
    const next: NextTime = (after) => cron.nextRun(new Date(after))?.getTime();
    return next(0) === undefined ? undefined : next;
  } catch {
    return undefined;
  }
}

export function parseCron(text: string, zone: Zone): NextTime {
  const fields = text.trim().split(/\s+/);
  // Salt has the seconds last, and croner first. Text with a colon would pass for a date.
  const pattern = [...fields.slice(5), ...fields.slice(0, 5)].join(" ");
  const next = fields.length <= 6 && !text.includes(":") && timesOf(pattern, zone);
  if (next) return next;
  throw new InvalidArgumentsError(
    "'cron' must be five fields that name a time which exists, such as '30 2 * * mon-fri'",
  );
}

type Fields = Partial<Record<"year" | "month" | "day" | "weekday" | "hour" | "minute" | "second", string>>;

const MONTH = "(?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const DAY = "(?<day>\\d\\d?)(?:st|nd|rd|th)?";
const DATES = [
  /(?<year>\d{4})[-/](?<month>\d\d?)[-/](?<day>\d\d?)/,
  /(?<month>\d\d?)\/(?<day>\d\d?)\/(?<year>\d{4})/,
  new RegExp(`\\b${DAY} ${MONTH}(?: (?<year>\\d{4}))?`),
  new RegExp(`${MONTH} ${DAY}\\b(?: (?<year>\\d{4}))?`),
];
const WEEKDAY = /\b(?<weekday>mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|r|rs|rsday|urday)?\b/;
const CLOCK =
  /\b(?<hour>\d\d?)(?=:| ?[ap]m)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?:\.\d+)?)?)? ?(?<half>[ap]m)? ?(?:(?<utc>z|utc|gmt)|(?<sign>[+-])(?<offHours>\d\d):?(?<offMinutes>\d\d))?/;

function momentOf(fields: Fields, zone: Zone, offsetMs = 0): Moment | undefined {
  const { year, month = "*", day, weekday = "*", hour = 0, minute = 0, second = 0 } = fields;
  const pattern = [second, minute, hour, day ?? "*", month, day ? "*" : weekday, year ?? "*"].join(" ");
  const times = timesOf(pattern, zone);
  if (!times) return undefined;
  const next: NextTime = (after) => {
    const time = times(after + offsetMs);
    return time && time - offsetMs;
  };
  return { next, fixed: year === undefined ? undefined : next(0), isDaily: !day && weekday === "*" };
}

function readPhrase(phrase: string, zone: Zone): Moment | undefined {
  let rest = phrase.toLowerCase().replace(/[\s,]+|(?<=\d)t(?=\d)/g, " ");
  if (rest.trim() === "") return undefined;
  const take = (...patterns: RegExp[]): Record<string, string | undefined> => {
    const found = patterns.map((pattern) => pattern.exec(rest)).find((match) => match !== null);
    if (found) rest = rest.replace(found[0], "");
    return found?.groups ?? {};
  };
  const { half, utc, sign, offHours, offMinutes, ...clock } = take(CLOCK);
  const fields: Fields = { ...clock, ...take(WEEKDAY), ...take(...DATES) };
  if (!/^ *(at)? *$/.test(rest) || (half && Number(fields.hour) > 12)) return undefined;
  if (half) fields.hour = String((Number(fields.hour) % 12) + (half === "pm" ? 12 : 0));
  const offsetMs = sign ? Number(`${sign}1`) * (60 * Number(offHours) + Number(offMinutes)) * 60_000 : 0;
  return momentOf(fields, utc || sign ? "UTC" : zone, offsetMs);
}

/** `key` is for the error, which never shows the phrase: it may come from pillar. */
export function parseMoment(key: string, phrase: string, zone: Zone): Moment {
  const moment = phrase.length <= 100 && readPhrase(phrase, zone);
  if (moment) return moment;
  throw new InvalidArgumentsError(
    `'${key}' must be a time in quotes, such as '17:00', 'Monday 5:00pm' or '2030-01-31 17:00'`,
  );
}

const DIRECTIVES: Record<string, string> = {
  "%Y": "(?<year>\\d{4})",
  "%m": "(?<month>\\d\\d?)",
  "%d": "(?<day>\\d\\d?)",
  "%H": "(?<hour>\\d\\d?)",
  "%M": "(?<minute>\\d\\d?)",
  "%S": "(?<second>\\d\\d?)",
};

/** A full date, as a phrase or in a format of Python's `strptime`. */
export function parseDate(key: string, text: string, format: string | undefined, zone: Zone): number {
  const source = format?.replace(/%.?|[^\w ]/g, (part) => {
    const pattern = part.startsWith("%") ? DIRECTIVES[part] : `\\${part}`;
    if (pattern && (!part.startsWith("%") || format.split(part).length === 2)) return pattern;
    const known = Object.keys(DIRECTIVES).join(" ");
    throw new InvalidArgumentsError(`the format of '${key}' may hold only ${known}, each once`);
  });
  const fields = source === undefined ? undefined : new RegExp(`^${source}$`).exec(text)?.groups;
  const moment = source === undefined ? parseMoment(key, text, zone) : fields?.day && momentOf(fields, zone);
  if (moment && moment.fixed !== undefined) return moment.fixed;
  throw new InvalidArgumentsError(
    `'${key}' must be a full date that fits its format, such as 2030-01-31T17:00:00`,
  );
}

export function onlyAt(time: number): NextTime {
  return (after) => (time > after ? time : undefined);
}

export function earliestOf(all: readonly NextTime[]): NextTime {
  return (after) => {
    const times = all.flatMap((next) => next(after) ?? []);
    return times.length > 0 ? Math.min(...times) : undefined;
  };
}

/** Whether a time is at or after a start, and before the end that follows it. */
export function isBetween(start: NextTime, end: NextTime, time: number): boolean {
  return (end(time) ?? Number.POSITIVE_INFINITY) < (start(time) ?? Number.POSITIVE_INFINITY);
}
