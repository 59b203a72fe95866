import type * as v from "valibot";
import type { Outcome } from "../../../libs/protocol/outcome.ts";
import type { progressSchema } from "../../../libs/replies/index.ts";

export type Progress = v.InferOutput<typeof progressSchema>;

export interface Host {
  readonly id: string;
  readonly outcome: Outcome;
}

/** By id, so that a host keeps its place as its outcome changes. */
export function hostsOf(roster: Progress["roster"]): Host[] {
  return roster
    .flatMap(({ outcome, minions }) => minions.map((id) => ({ id, outcome })))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

export const runPath = (jid: string, host: string): string =>
  `/jobs/${jid}/minions/${encodeURIComponent(host)}`;
