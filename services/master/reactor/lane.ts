import {
  type Decision,
  type Ending,
  encode,
  type Reaction,
  type Trigger,
} from "../../../libs/protocol/index.ts";
import type { Action, Order, Rendered } from "../../../libs/reactor/messages.ts";
import { targetText } from "../access/jobs.ts";
import type { PastJobs } from "../feed/news.ts";
import { insist } from "../insist.ts";
import { seal } from "../own-seal.ts";
import { MAX_WAITING } from "../state/reactions.ts";
import { reportFailure } from "../term.ts";
import type { Actor } from "./actor.ts";
import { type ReadEvent, readEvent } from "./events.ts";
import { Limits } from "./limits.ts";
import { MAX_DETAIL_LENGTH, record, type Stage } from "./stage.ts";

const MAX_BATCH = 200;
const READ_AT_ONCE = 20;
const MAX_BATCH_BYTES = 4 * 1024 * 1024;
/** Further events wait in the log while so many batches are being carried out. */
const MAX_BATCHES_UNDER_WAY = 32;
/** Another file's template may have killed the process that they share. */
const RENDER_TRIES = 3;
const MAX_TARGET_LENGTH = 1000;
const WARN_EVERY_MS = 10_000;

/** Decides one file's events, in order and in batches. A slow file holds no other up. */
export class Lane {
  readonly #stage: Stage;
  readonly #actor: Actor;
  readonly #file: string;
  readonly #limits: Limits;
  readonly #underWay = new Set<Promise<unknown>>();
  #isBusy = false;
  /** It follows what the renderer gets through, so that a slow file's events aren't read again and again. */
  #batchSize = MAX_BATCH;
  #warnedAt = Number.NEGATIVE_INFINITY;

  constructor(stage: Stage, actor: Actor, file: string) {
    this.#stage = stage;
    this.#actor = actor;
    this.#file = file;
    this.#limits = new Limits(stage.term.config);
  }

  wake(): void {
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.#drain().catch((error: unknown) =>
      reportFailure(this.#stage.term, `Reacting with ${this.#file}`, error),
    );
  }

  async #drain(): Promise<void> {
    const { term } = this.#stage;
    try {
      while (term.state.reactions.waiting.has(this.#file)) {
        const task = `Reading the events for ${this.#file}`;
        const decisions = await insist(
          term,
          term.signal,
          task,
          () => this.#decideSome(),
          () => true,
        );
        await record(term, { decisions });
        this.#warnOf(decisions);
        const jids = decisions.flatMap(({ reactions }) => reactions.map(({ jid }) => jid));
        const acting: Promise<unknown> = this.#actor.carryOut(jids).then(() => this.#underWay.delete(acting));
        this.#underWay.add(acting);
        if (this.#underWay.size >= MAX_BATCHES_UNDER_WAY) await Promise.race(this.#underWay);
      }
    } finally {
      this.#isBusy = false;
    }
  }

  async #decideSome(): Promise<Decision[]> {
    const batch = await this.#readBatch();
    const events = batch.flatMap(({ event }) => event ?? []);
    const results = events.length > 0 ? await this.#render(events) : [];
    this.#batchSize = Math.min(
      MAX_BATCH,
      2 * (results.length < events.length ? results.length : this.#batchSize),
    );
    const decisions: Decision[] = [];
    for (const { trigger, event, secrets, ending } of batch) {
      const rendered = event && results.shift();
      if (event && !rendered) break;
      const reactions = rendered
        ? this.#reactionsTo(trigger, rendered, secrets)
        : ending
          ? [this.#ended(ending)]
          : [];
      if (trigger.dropped) {
        const detail = `${trigger.dropped} events after this one were dropped, since ${MAX_WAITING} were waiting for this file.`;
        reactions.push(this.#ended({ outcome: "stopped", detail }));
      }
      decisions.push({ trigger, reactions, isVoid: (!event && !ending) || undefined });
    }
    return decisions;
  }

  async #readBatch(): Promise<(ReadEvent & { trigger: Trigger })[]> {
    const { waiting, reactors } = this.#stage.term.state.reactions;
    const triggers: Trigger[] = [];
    for (const trigger of waiting.get(this.#file)?.values() ?? [])
      if (triggers.push(trigger) === this.#batchSize) break;
    if (!reactors.some(({ file }) => file === this.#file)) {
      const ending: Ending = { outcome: "stopped", detail: "The file was taken out of the reactor key." };
      return triggers.map((trigger) => ({ trigger, ending }));
    }
    const past: PastJobs = new Map();
    const batch: (ReadEvent & { trigger: Trigger })[] = [];
    for (let bytes = 0; triggers.length > 0 && bytes < MAX_BATCH_BYTES; ) {
      const some = await Promise.all(
        triggers
          .splice(0, READ_AT_ONCE)
          .map(async (trigger) => ({ trigger, ...(await readEvent(this.#stage, trigger, past)) })),
      );
      bytes += encode(some.map(({ event }) => event?.data ?? null)).length;
      batch.push(...some);
    }
    return batch;
  }

  /** After a failure it goes on with the first event alone, so that one bad event costs no other its reaction. */
  async #render(events: Order["events"]): Promise<Rendered[]> {
    const { term, render } = this.#stage;
    const { opts } = term.config.lastGood;
    for (let tries = 1; ; tries++) {
      try {
        return await render({ file: this.#file, events: tries === 1 ? events : events.slice(0, 1), opts });
      } catch (error) {
        term.signal.throwIfAborted();
        if (tries === RENDER_TRIES) return [{ actions: [], problems: [(error as Error).message] }];
      }
    }
  }

  #reactionsTo(trigger: Trigger, { actions, problems }: Rendered, secrets?: string[]): Reaction[] {
    const refusal = actions.length > 0 ? this.#limits.refusalOf(trigger, actions.length) : undefined;
    return [
      ...problems.map((problem) =>
        this.#ended({ outcome: "failed", detail: problem.slice(0, MAX_DETAIL_LENGTH) }),
      ),
      ...(refusal
        ? [this.#ended({ outcome: "stopped", detail: refusal })]
        : actions.map((action) => this.#owed({ ...action, secrets }))),
    ];
  }

  #ended(ending: Ending): Reaction {
    const { term } = this.#stage;
    return { jid: term.state.jobs.reserveJid(term.now()), ending };
  }

  #owed(action: Action): Reaction {
    const { term } = this.#stage;
    const { name, kind, call, job, note } = action;
    const jid = term.state.jobs.reserveJid(term.now());
    const target = job && targetText(job.target).slice(0, MAX_TARGET_LENGTH);
    return { jid, name, fun: `${kind}.${call.fun}`, target, note, sealed: seal(term, jid, "action", action) };
  }

  #warnOf(decisions: readonly Decision[]): void {
    const { clock, log } = this.#stage.term;
    const ending = decisions.flatMap(({ reactions }) => reactions).find(({ ending }) => ending)?.ending;
    if (!ending || clock.monotonic() - this.#warnedAt < WARN_EVERY_MS) return;
    this.#warnedAt = clock.monotonic();
    log.warn(
      `A reaction of ${this.#file} ${ending.outcome}. See brine-run reactor.history. ${ending.detail}`,
    );
  }
}
