import { INVALID, integer, listOf, optional, parameter, text, withDefault } from "../../execution/index.ts";
import { counted } from "../../output/index.ts";
import { DEFAULT_LISTED_JOBS, MAX_LISTED_JOBS } from "../../protocol/index.ts";
import { parseTime } from "./times.ts";

/** The parameters of the runners that list the history. */

export const globs = optional(
  parameter("globs, parted by commas", (value) => {
    const items = listOf(text).convert(value);
    return items === INVALID ? INVALID : items.flatMap((item) => item.split(",").map((glob) => glob.trim()));
  }),
);

export const time = optional(
  parameter('a time such as "2026-01-02 03:04" or "2026, Jan 02 03:04:05"', (value) => {
    const written = text.convert(value);
    return (written === INVALID ? undefined : parseTime(written)) ?? INVALID;
  }),
);

export const limit = withDefault(
  parameter(`a whole number from 1 to ${MAX_LISTED_JOBS}`, (value) => {
    const count = integer.convert(value);
    return count !== INVALID && count >= 1 && count <= MAX_LISTED_JOBS ? count : INVALID;
  }),
  DEFAULT_LISTED_JOBS,
);

export function cutShort(count: number, noun = "job"): string {
  return `The list stops at ${counted(count, noun)}. Raise limit=, up to ${MAX_LISTED_JOBS}, to see more.`;
}
