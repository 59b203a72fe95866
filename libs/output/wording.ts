import { printableLine } from "./printable.ts";

const NAMES_SHOWN = 10;

/** The first few names, and how many more there are. */
export function someOf(names: readonly string[]): string {
  const shown = printableLine(names.slice(0, NAMES_SHOWN).join(", "));
  return names.length > NAMES_SHOWN ? `${shown} and ${names.length - NAMES_SHOWN} more` : shown;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
