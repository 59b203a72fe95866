import { refuse } from "../errors.ts";
import { type Builtins, entryOf, takes } from "../values/builtin.ts";
import { asNumber, asText } from "../values/coerce.ts";
import type { Item } from "../values/item.ts";
import { parseDecimal } from "../values/numbers.ts";

const DAY_MS = 86_400_000;
const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const WRITTEN_DATE = /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d))?)?$/;

const COMPOSITES: Record<string, string> = {
  c: "%a %b %e %H:%M:%S %Y",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
  h: "%b",
  n: "\n",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  t: "\t",
  T: "%H:%M:%S",
  x: "%m/%d/%y",
  X: "%H:%M:%S",
  // Salt's dates carry no time zone.
  z: "",
  Z: "",
};

const dayOfYear = (date: Date) =>
  (Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) - Date.UTC(date.getFullYear(), 0, 1)) /
  DAY_MS;
const daysSinceMonday = (date: Date) => (date.getDay() + 6) % 7;
/** An ISO week belongs to the year of its Thursday. */
const thursdayOf = (date: Date) =>
  new Date(date.getFullYear(), date.getMonth(), date.getDate() + 3 - daysSinceMonday(date));

const NUMBERS: Record<string, [read: (date: Date) => number, width: number, fill?: string]> = {
  C: [(date) => Math.floor(date.getFullYear() / 100), 2],
  d: [(date) => date.getDate(), 2],
  e: [(date) => date.getDate(), 2, " "],
  f: [(date) => date.getMilliseconds() * 1000, 6],
  G: [(date) => thursdayOf(date).getFullYear(), 1],
  g: [(date) => thursdayOf(date).getFullYear() % 100, 2],
  H: [(date) => date.getHours(), 2],
  I: [(date) => date.getHours() % 12 || 12, 2],
  j: [(date) => dayOfYear(date) + 1, 3],
  k: [(date) => date.getHours(), 2, " "],
  l: [(date) => date.getHours() % 12 || 12, 2, " "],
  m: [(date) => date.getMonth() + 1, 2],
  M: [(date) => date.getMinutes(), 2],
  s: [(date) => Math.floor(date.getTime() / 1000), 1],
  S: [(date) => date.getSeconds(), 2],
  u: [(date) => date.getDay() || 7, 1],
  U: [(date) => Math.floor((dayOfYear(date) + 7 - date.getDay()) / 7), 2],
  V: [(date) => Math.floor(dayOfYear(thursdayOf(date)) / 7) + 1, 2],
  w: [(date) => date.getDay(), 1],
  W: [(date) => Math.floor((dayOfYear(date) + 7 - daysSinceMonday(date)) / 7), 2],
  y: [(date) => date.getFullYear() % 100, 2],
  Y: [(date) => date.getFullYear(), 1],
};

const WORDS: Record<string, (date: Date) => string | undefined> = {
  "%": () => "%",
  a: (date) => DAYS[date.getDay()]?.slice(0, 3),
  A: (date) => DAYS[date.getDay()],
  b: (date) => MONTHS[date.getMonth()]?.slice(0, 3),
  B: (date) => MONTHS[date.getMonth()],
  p: (date) => (date.getHours() < 12 ? "AM" : "PM"),
  P: (date) => (date.getHours() < 12 ? "am" : "pm"),
};

function formatDate(date: Date, format: string): string {
  return format.replace(/%([-_0^]?)(.)/g, (whole, flag: string, letter: string) => {
    const number = entryOf(NUMBERS, letter);
    if (number) {
      const [read, width, fill = "0"] = number;
      return String(read(date)).padStart(
        flag === "-" ? 0 : width,
        flag === "_" ? " " : flag === "0" ? flag : fill,
      );
    }
    const composite = entryOf(COMPOSITES, letter);
    const text =
      composite === undefined ? (entryOf(WORDS, letter)?.(date) ?? whole) : formatDate(date, composite);
    return flag === "^" ? text.toUpperCase() : text;
  });
}

function toDate(item: Item): Date {
  if (item === null || item === "now") return new Date();
  if (typeof item !== "string") return new Date(asNumber(item) * 1000);
  const written = WRITTEN_DATE.exec(item);
  if (!written) return new Date((parseDecimal(item) ?? Number.NaN) * 1000);
  const [year = 0, month = 1, day, ...time] = written.slice(1).map((part) => Number(part ?? 0));
  const date = new Date(year, month - 1, day, ...time);
  return date.getMonth() === month - 1 ? date : new Date(Number.NaN);
}

const strftime = takes("format?", (item, format = "%Y-%m-%d") => {
  const date = toDate(item);
  if (Number.isNaN(date.getTime()))
    refuse("needs none, 'now', seconds since 1970, or a date such as 2024-01-31");
  return formatDate(date, asText(format));
});

export const TIME_FILTERS: Builtins = { date_format: strftime, strftime };
