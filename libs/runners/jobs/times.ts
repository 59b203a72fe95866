const ZONE = /(\d\s*Z|\b(UTC|GMT)|:\d\d(\.\d+)?\s*[-+]\d\d:?\d\d)$/i;

/** Reads ISO 8601, Salt's `2026, Jan 02 03:04:05` and the like, as UTC unless it names a zone. */
export function parseTime(written: string): number | undefined {
  const text = written
    .trim()
    .replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3")
    .replace(/(?<=\d)T(?=\d)/, " ");
  // Without a year and a day, Date.parse makes a date of nearly anything.
  if (!/\b\d{4}\b/.test(text) || (text.match(/\d+/g)?.length ?? 0) < 2) return undefined;
  const time = Date.parse(ZONE.test(text) ? text : `${text} UTC`);
  return time >= 0 && time < Date.UTC(9999, 0) ? time : undefined;
}
