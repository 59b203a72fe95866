import { UsageError } from "../errors.ts";

const SECONDS_IN: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 };
const MAX_DAYS = 366;

export function lifeSecondsOf(text: string): number {
  const [, count, unit = ""] = /^\s*(\d+(?:\.\d+)?)\s*([smhd]?)\s*$/.exec(text.toLowerCase()) ?? [];
  const seconds = Number(count) * (SECONDS_IN[unit] ?? 0);
  if (seconds > 0 && seconds <= MAX_DAYS * 86_400) return seconds;
  throw new UsageError(`--expires takes a time such as 90m, 12h or 30d, up to ${MAX_DAYS}d, not "${text}".`);
}
