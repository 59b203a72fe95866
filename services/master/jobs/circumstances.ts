import { withdrawalOf } from "../keys/retirement.ts";
import type { Term } from "../term.ts";
import type { Circumstances } from "./plan/plan.ts";

/** What the planning of one job keeps from step to step. */
export interface Recollection {
  /** The log times that it has asked for, on the master's clock. Each keeps its first meaning. */
  readonly times: Map<number, number>;
  /** Minions that said `started` too late to begin, and ask for a new deadline. */
  readonly waiting: Set<string>;
}

export function newRecollection(): Recollection {
  return { times: new Map(), waiting: new Set() };
}

export function circumstancesOf(
  term: Term,
  lastStartAt: number,
  { times, waiting }: Recollection,
): Circumstances {
  const { settings } = term.config.lastGood;
  const now = term.now();
  const losses = new Map<number, ReturnType<Circumstances["lostSince"]>>();
  return {
    now,
    heardUntil: now,
    leadingSince: term.beganAt,
    epoch: term.epoch,
    broker: term.connection.info?.server_id ?? "",
    lastStartAt,
    waiting,
    breakGraceMs: settings.lost_grace * 1000,
    restartGraceMs: settings.restart_grace * 1000,
    reconnectGraceMs: settings.reconnect_grace * 1000,
    lostGraceMs: settings.batch_lost_grace * 1000,
    presenceOf: (minion) => term.state.presence.of(minion),
    withdrawalOf: (job, minion) => withdrawalOf(term.state, job, minion),
    timeOf: (time) => once(times, time, () => term.timeOf(time)),
    lostSince: (time) => once(losses, time, () => term.stalls.within(term.now() - time)),
  };
}

function once<Answer>(answers: Map<number, Answer>, time: number, find: () => Answer): Answer {
  const answer = answers.get(time) ?? find();
  answers.set(time, answer);
  return answer;
}
