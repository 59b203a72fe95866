import { batched, Limiter } from "../../../libs/async/index.ts";
import { LogError } from "../../../libs/bus/index.ts";
import { isOrchestration } from "../../../libs/orchestration/calls.ts";
import { type Cause, type Ending, type OwedReaction, runOnMaster } from "../../../libs/protocol/index.ts";
import { type Action, actionSchema } from "../../../libs/reactor/messages.ts";
import { insist, isOutage } from "../insist.ts";
import { NoRoomError, ownTicket, type Provenance, publish } from "../jobs/publish.ts";
import { LedgerFullError } from "../ledger/files.ts";
import { BrokenConfigError } from "../live-config.ts";
import { startOrchestrationJob } from "../orchestration/start.ts";
import { unseal } from "../own-seal.ts";
import { reportFailure } from "../term.ts";
import { MAX_DETAIL_LENGTH, REACTOR, RESTORED, record, type Stage } from "./stage.ts";

/** An operator's job waits for the log behind no more than these. */
const JOBS_AT_ONCE = 64;
const RUNNERS_AT_ONCE = 16;

const INTERRUPTED =
  "The master stopped or lost the lead while this ran, so it may have done all, some or none of its work. It is not run again.";
const REPEAT = "Another master had answered the event, while the log lacked this decision.";

/** These say nothing about the reaction, which waits until they are over. */
function isPassing(error: unknown): boolean {
  return (
    isOutage(error) ||
    [LogError, NoRoomError, LedgerFullError, BrokenConfigError].some((kind) => error instanceof kind)
  );
}

/** Carries out the reactions that are on record, whichever master decided them. */
export class Actor {
  readonly #stage: Stage;
  readonly #jobs = new Limiter(JOBS_AT_ONCE);
  readonly #runners = new Limiter(RUNNERS_AT_ONCE);
  readonly #begin = batched((begun: string[]) => record(this.#stage.term, { begun }));
  readonly #end = batched((ended: (Ending & { jid: string })[]) => record(this.#stage.term, { ended }));

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  /** Resolves once those that are owed have ended, or the term has. */
  async carryOut(jids: readonly string[]): Promise<void> {
    const { term } = this.#stage;
    const owed = jids.flatMap((jid) => term.state.reactions.owed.get(jid) ?? []);
    await Promise.all(
      owed.map((each) =>
        this.#settle(each).catch((error: unknown) =>
          reportFailure(term, `Reaction ${each.reaction.jid}`, error),
        ),
      ),
    );
  }

  async #settle(owed: OwedReaction): Promise<void> {
    const { term } = this.#stage;
    const { jid, name } = owed.reaction;
    const ending = await this.#act(owed).catch((error: Error): Ending => {
      term.signal.throwIfAborted();
      return { outcome: "failed", detail: error.message.slice(0, MAX_DETAIL_LENGTH) };
    });
    if (!term.state.reactions.owed.has(jid)) return;
    await this.#end({ jid, ...ending });
    if (ending.outcome === "failed" || ending.outcome === "interrupted")
      term.log.warn(`The reaction ${name} of ${owed.trigger.file}: ${ending.outcome}. ${ending.detail}`);
  }

  async #act(owed: OwedReaction): Promise<Ending> {
    const { term, stopsBefore } = this.#stage;
    const { trigger, reaction, hasBegun, isRepeat } = owed;
    if (isRepeat) return { outcome: "stopped", detail: REPEAT };
    if (trigger.time < stopsBefore) return { outcome: "stopped", detail: RESTORED };
    if (hasBegun) return { outcome: "interrupted", detail: INTERRUPTED };
    const { jid, sealed = new Uint8Array() } = reaction;
    const action = unseal(term, jid, "action", sealed, actionSchema);
    const { file, sequence, time, tag, job } = trigger;
    const chain = [...(trigger.chain ?? []), file];
    if (!action.job && !isOrchestration(action.call.fun))
      return this.#runners.run(() => this.#run(jid, action, chain));
    const cause: Cause = {
      kind: "event",
      sequence,
      time,
      tag,
      reaction: `${action.name} in ${file}`,
      jid: job,
      chain,
    };
    return this.#jobs.run(() =>
      insist(
        term,
        term.signal,
        `Publishing job ${jid}`,
        () => this.#publish(jid, action, { cause, secrets: action.secrets }),
        isPassing,
      ),
    );
  }

  /** The jid is on record, so a second try gives the same job. */
  async #publish(jid: string, { job, call }: Action, provenance: Provenance): Promise<Ending> {
    const { term } = this.#stage;
    const ticket = ownTicket(jid);
    if (!job) {
      await startOrchestrationJob(term, { ticket, call }, REACTOR, provenance);
      return { outcome: "published" };
    }
    const { sequence, undecided } = await publish(
      term,
      { ...job, calls: [call], ticket },
      REACTOR,
      provenance,
    );
    if (sequence !== undefined) return { outcome: "published" };
    const doubts = undecided.map(({ reason, minions }) => ` ${minions.length} were left out, as ${reason}.`);
    return { outcome: "no_minions", detail: `The target selected no accepted minion.${doubts.join("")}` };
  }

  /** What it returns may hold pillar, so only its outcome is kept. */
  async #run(jid: string, { call }: Action, chain: string[]): Promise<Ending> {
    await this.#begin(jid);
    const requester = this.#stage.gate.requesterFor({ ...REACTOR, chain });
    const { failed, warnings = [] } = await requester.ask(runOnMaster("read"), call);
    const detail = warnings.join(" ").slice(0, MAX_DETAIL_LENGTH) || undefined;
    if (!failed) return { outcome: "succeeded", detail };
    return {
      outcome: "failed",
      detail: detail ?? "The runner found a fault. Run it by hand to see its result.",
    };
  }
}
