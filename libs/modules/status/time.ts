import { text, withDefault } from "../../execution/index.ts";

/** Of `status.time`, on a minion and in pillar alike. */
export const timeParams = { format: withDefault(text, "%A, %d. %B %Y %I:%M%p") };

/** A strftime format as an argument of `date`. */
export function dateArgument(format: string): string {
  return `+${format.replace(/%./g, (code) => (code === "%f" ? "%6N" : code))}`;
}
