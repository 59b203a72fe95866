import { randomBytes } from "node:crypto";

/** Chance that shapes what a process does. Keys and nonces come from node:crypto, and never from here. */
export interface Random {
  /** From 0 up to 1. */
  fraction(): number;
  /** A name that no other process draws: letters, digits, `_` and `-`. */
  id(): string;
}

export const systemRandom: Random = {
  fraction: () => Math.random(),
  id: () => randomBytes(9).toString("base64url"),
};

/** Between half the time and all of it, so that a fleet doesn't act as one. */
export function jittered(random: Random, ms: number): number {
  return ms * (0.5 + random.fraction() / 2);
}
