import {
  action,
  type ExecutionContext,
  type ExecutionModule,
  INVALID,
  InvalidArgumentsError,
  integer,
  optional,
  parameter,
  query,
  text,
} from "../../execution/index.ts";
import { runTool, tryTool, which } from "../../host/system/index.ts";

/** In minutes. The command line types `-0500` as a number, or as text, by its digits. */
const utc_offset = optional(
  parameter("an offset from UTC in quotes, such as \"'+0530'\"", (value) => {
    if (value === 0) return 0;
    const [, sign, hours, minutes] = /^([+-]?)([01]\d|2[0-3])([0-5]\d)$/.exec(String(value)) ?? [];
    return hours === undefined ? INVALID : (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  }),
);

const FIELDS = ["years", "months", "days", "hours", "minutes", "seconds"] as const;
type Reading = Record<(typeof FIELDS)[number], number>;

/** A date whose UTC fields are what a clock with this offset shows; by default, the host's own. */
function shownNow(offset = -new Date().getTimezoneOffset()): Date {
  return new Date(Date.now() + offset * 60_000);
}

function dateAndTime(shown: Date): string {
  return shown.toISOString().slice(0, 19).replace("T", " ");
}

function fieldsOf(shown: Date): number[] {
  return dateAndTime(shown).split(/\D/).map(Number);
}

const twoDigits = (count: number): string => String(count).padStart(2, "0");

async function hasSettableHardwareClock(context: ExecutionContext): Promise<boolean> {
  return (
    which("hwclock") !== undefined &&
    (await tryTool(context, ["hwclock", "--test", "--systohc"])).retcode === 0
  );
}

/** Sets the fields that are given, and keeps the others. */
async function setClock(
  given: Partial<Reading>,
  offset: number | undefined,
  context: ExecutionContext,
): Promise<boolean> {
  const wanted = fieldsOf(shownNow(offset)).map((present, at) => given[FIELDS[at] ?? "years"] ?? present);
  const [year = 0, month = 0, ...rest] = wanted;
  const shown = new Date(Date.UTC(year, month - 1, ...rest));
  if (
    !(year >= 1970 && year <= 9999) ||
    Number.isNaN(shown.getTime()) ||
    `${fieldsOf(shown)}` !== `${wanted}`
  )
    throw new InvalidArgumentsError(`There is no such date and time since 1970: ${wanted.join(", ")}.`);
  const moment = offset === undefined ? dateAndTime(shown) : `@${shown.getTime() / 1000 - offset * 60}`;
  await runTool(context, ["date", "-s", moment]);
  if (await hasSettableHardwareClock(context)) await runTool(context, ["hwclock", "--systohc"]);
  return true;
}

const timeOfDay = parameter<Partial<Reading>>(
  "a time in quotes, such as \"'14:30'\" or '2:30:15 PM'",
  (value) => {
    const [, hour, minutes, seconds = 0, half] =
      /^(\d\d?):(\d\d?)(?::(\d\d?))?(?: +([AP])M)?$/.exec(String(value).toUpperCase()) ?? [];
    if (hour === undefined || (half && (Number(hour) < 1 || Number(hour) > 12))) return INVALID;
    const hours = half ? (Number(hour) % 12) + (half === "P" ? 12 : 0) : Number(hour);
    return { hours, minutes: Number(minutes), seconds: Number(seconds) };
  },
);

const DATE_FORMS = [
  /^(?<year>\d{4})([-/])(?<month>\d\d?)\2(?<day>\d\d?)$/,
  /^(?<month>\d\d?)([-/])(?<day>\d\d?)\2(?<year>\d{4}|\d\d)$/,
];

const calendarDate = parameter<Partial<Reading>>("a date, such as 2026-03-31 or 03/31/26", (value) => {
  const written = text.convert(value);
  const found =
    written === INVALID ? undefined : DATE_FORMS.map((form) => form.exec(written)?.groups).find(Boolean);
  if (!found) return INVALID;
  const year = Number(found.year);
  // POSIX puts the years 69 to 99 in the last century.
  const century = found.year?.length === 4 ? 0 : year < 69 ? 2000 : 1900;
  return { years: century + year, months: Number(found.month), days: Number(found.day) };
});

const field = optional(integer);

export const timeFunctions: ExecutionModule = {
  get_system_time: query("Returns the time, as 02:30:15 PM.", { utc_offset }, ({ utc_offset }) => {
    const [hours = 0, ...rest] = fieldsOf(shownNow(utc_offset)).slice(3);
    return `${[hours % 12 || 12, ...rest].map(twoDigits).join(":")} ${hours < 12 ? "AM" : "PM"}`;
  }),
  get_system_date: query("Returns the date, as Tue 03/31/2026.", { utc_offset }, ({ utc_offset }) => {
    const shown = shownNow(utc_offset);
    const [year, month = 0, day = 0] = fieldsOf(shown);
    return `${shown.toUTCString().slice(0, 3)} ${twoDigits(month)}/${twoDigits(day)}/${year}`;
  }),
  get_system_date_time: query(
    "Returns the date and time, as 2026-03-31 14:30:15.",
    { utc_offset },
    ({ utc_offset }) => dateAndTime(shownNow(utc_offset)),
  ),
  set_system_time: action(
    "Sets the time of day, in the hardware clock too.",
    { newtime: timeOfDay, utc_offset },
    ({ newtime, utc_offset }, context) => setClock(newtime, utc_offset, context),
  ),
  set_system_date: action(
    "Sets the date, in the hardware clock too.",
    { newdate: calendarDate, utc_offset },
    ({ newdate, utc_offset }, context) => setClock(newdate, utc_offset, context),
  ),
  set_system_date_time: action(
    "Sets the given parts of the date and time, in the hardware clock too.",
    { years: field, months: field, days: field, hours: field, minutes: field, seconds: field, utc_offset },
    ({ utc_offset, ...given }, context) => setClock(given, utc_offset, context),
  ),
  has_settable_hwclock: action(
    "Returns whether the host has a hardware clock that can be set.",
    {},
    (_named, context) => hasSettableHardwareClock(context),
  ),
};
