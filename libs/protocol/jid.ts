import { isoTime } from "./iso-time.ts";

/**
 * A jid is the UTC time in 20 digits, down to microseconds, as in Salt. The master's are even and those of
 * scheduled jobs are odd, so no minion can claim a jid that the master will use.
 */
export type JidIssuer = "master" | "minion";

/** A jid for the time `nowMs`, and later than `previous`. */
export function nextJid(issuer: JidIssuer, nowMs: number, previous = "0"): string {
  const digits = isoTime(nowMs).replace(/\D/g, "");
  const fromClock = BigInt(digits) * 1000n + BigInt(Math.floor((nowMs % 1) * 1000));
  const candidate = fromClock > BigInt(previous) ? fromClock : BigInt(previous) + 1n;
  return String(issuerOf(String(candidate)) === issuer ? candidate : candidate + 1n);
}

/** To the millisecond. `NaN` for digits that name no time. */
export function timeOfJid(jid: string): number {
  return Date.parse(jid.replace(/^(....)(..)(..)(..)(..)(..)(...)...$/, "$1-$2-$3T$4:$5:$6.$7Z"));
}

export function issuerOf(jid: string): JidIssuer {
  return /[13579]$/.test(jid) ? "minion" : "master";
}
