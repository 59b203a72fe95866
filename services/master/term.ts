import type { Authority } from "../../libs/authority/index.ts";
import type { BusConnection, BusProfile, Seal } from "../../libs/bus/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import type { Engine } from "../../libs/orchestration/messages.ts";
import type { PillarPool } from "../../libs/pillar/pool/index.ts";
import type { Platform, Timer } from "../../libs/platform/index.ts";
import type { OpenRenderer } from "../../libs/reactor/messages.ts";
import type { LedgerFiles } from "./ledger/files.ts";
import type { LiveConfig } from "./live-config.ts";
import type { RefusalBudget } from "./refusal-budget.ts";
import type { LogRoom } from "./room/log-room.ts";
import type { FleetSecrets } from "./secrets/fleet-secrets.ts";
import type { Stalls } from "./stalls.ts";
import type { FleetState } from "./state/fleet-state.ts";
import type { FollowedLog } from "./state/followed-log.ts";
import type { MasterWriter } from "./state/master-writer.ts";

/** What lasts as long as the process. */
export interface Master extends Platform {
  readonly config: LiveConfig;
  readonly authority: Authority;
  readonly pillarPool: PillarPool;
  /** For what only the fleet's masters may read. */
  readonly ownSeal: Pick<Seal, "close" | "open">;
  readonly runOrchestration: Engine;
  readonly openRenderer: OpenRenderer;
  readonly log: Logger;
  /** Absent when the master may write no folder. */
  readonly ledgerFiles: LedgerFiles | undefined;
}

/** One spell in the lead. It ends with its connection, and the next starts from the log alone. */
export interface Term extends Master {
  /** As the master read it at its start. */
  readonly bus: Omit<BusProfile, "format">;
  readonly connection: BusConnection;
  /** In the broker's system account. */
  readonly system: BusConnection;
  readonly room: LogRoom;
  readonly refusals: RefusalBudget;
  readonly followed: FollowedLog;
  readonly state: FleetState;
  readonly writer: MasterWriter;
  readonly secrets: FleetSecrets;
  readonly signal: AbortSignal;
  /** It outlasts the term, since a long stall ends one. */
  readonly stalls: Stalls;
  /** This master's last connection was to another broker, or to this one before a restart. */
  readonly hasNewBroker: boolean;
  /** Names this term's clock. */
  readonly epoch: string;
  readonly beganAt: number;
  /** The log's time at the term's start, carried on by a monotonic clock. */
  now(): number;
  /** A time of the log's, on this term's clock. */
  timeOf(logTime: number): number;
}

/** Runs `work` again and again, with a pause between, until the term ends. A failure is logged. */
export function repeat(term: Term, everyMs: number, task: string, work: () => Promise<void>): void {
  let timer: Timer;
  const run = async (): Promise<void> => {
    await work().catch((error: unknown) => reportFailure(term, task, error));
    if (!term.signal.aborted) timer = term.clock.after(everyMs, run);
  };
  timer = term.clock.after(everyMs, run);
  term.signal.addEventListener("abort", () => timer.cancel());
}

export function reportFailure(term: Pick<Term, "signal" | "log">, task: string, error: unknown): void {
  if (term.signal.aborted) return;
  const expected = error instanceof Error && "code" in error;
  term.log.warn(expected ? {} : { err: error }, `${task} failed: ${(error as Error).message}`);
}
