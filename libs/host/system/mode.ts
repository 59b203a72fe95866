import { INVALID, type Parameter, parameter } from "../../execution/index.ts";
import type { Value } from "../../python/index.ts";

/** Reads a mode as Salt's users write it. The digits are octal even in a number: `644`, `"0644"`, `"0o644"`. */
export function parseMode(mode: Value): number | undefined {
  if (typeof mode !== "string" && typeof mode !== "number") return undefined;
  const digits = /^["']?(?:0o)?0*([0-7]{1,4})["']?$/.exec(String(mode).trim())?.[1];
  return digits === undefined ? undefined : Number.parseInt(digits, 8);
}

/** The permission bits as Salt shows them: `"0644"`. */
export function formatMode(mode: number): string {
  return (mode & 0o7777).toString(8).padStart(4, "0");
}

/** A parameter that takes a mode or a umask, and gives its bits. */
export const fileMode: Parameter<number> = parameter(
  "an octal mode such as 644 or '0644'",
  (value) => parseMode(value) ?? INVALID,
);
