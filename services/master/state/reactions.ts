import { sha256 } from "../../../libs/bus/index.ts";
import {
  type Decision,
  identityOf,
  type LogEntry,
  type OwedReaction,
  type PresenceChange,
  type Reacted,
  type ReactorEntry,
  type ReactorSnapshot,
  type Trigger,
} from "../../../libs/protocol/index.ts";
import { compileGlob, dict } from "../../../libs/python/index.ts";
import { DecidedKeys } from "./decided-keys.ts";
import type { JobTable } from "./job-table.ts";
import { PRESENCE_TAG, tagOf } from "./tags.ts";

/** For each file. */
export const MAX_WAITING = 100_000;

const MAX_LATEST = 20_000;
const NO_DATA = dict();

const keyOf = ({ sender, id, file }: Trigger): string => sha256(`${sender}\n${id}\n${file}`).slice(0, 20);

/**
 * The reactors' place in the log: the events that wait for a decision, and the reactions that are owed. It goes by the
 * reactors that the log names, not by this master's config, so every master knows the same, and a new reactor has no past.
 */
export class Reactions {
  reactors: readonly ReactorEntry[] = [];
  /** By file, and then by key, in the log's order. */
  readonly waiting = new Map<string, Map<string, Trigger>>();
  /** By jid. */
  readonly owed = new Map<string, OwedReaction>();
  readonly #jobs: JobTable;
  readonly #decided = new DecidedKeys();
  /** The last trigger of each file's queue. */
  readonly #last = new Map<string, Trigger>();
  /** Minions' latest events, without their data. After a lost tail they may come before the reactors are written back. */
  readonly #latest: LogEntry[] = [];
  #tests: { file: string; matches(tag: string): boolean }[] = [];

  constructor(jobs: JobTable) {
    this.#jobs = jobs;
  }

  get waitingCount(): number {
    return Array.from(this.waiting.values()).reduce((sum, { size }) => sum + size, 0);
  }

  /** The log must keep its events from here on. */
  get oldestSequence(): number {
    return Math.min(...Array.from(this.waiting.values(), ([first]) => first?.[1].sequence ?? 0));
  }

  /** Whether the entry that was just applied waits for some file. */
  hasQueued(sequence: number): boolean {
    for (const trigger of this.#last.values()) if (trigger.sequence === sequence) return true;
    return false;
  }

  filesFor(tag: string): string[] {
    return [...new Set(this.#tests.flatMap(({ file, matches }) => (matches(tag) ? file : [])))];
  }

  /** Comes after the rest of the state has taken the entry. */
  apply(entry: LogEntry, presence: readonly PresenceChange[]): void {
    const { event, name } = entry;
    const isWrittenBack = entry.restoredId !== undefined;
    if (event.type === "reacted") this.#applyRecord(event, isWrittenBack);
    if (event.type === "reacted" && event.reactors && isWrittenBack)
      for (const early of this.#latest) if (early.time >= entry.time) this.#match(early, []);
    if (event.type === "fired")
      this.#remember({ ...entry, event: { ...event, data: NO_DATA, sealed: undefined } });
    if (event.type === "published") this.owed.delete(event.jid);
    if (event.type === "key" && event.state === "deleted") this.#decided.forget(name);
    this.#match(entry, presence);
  }

  #remember(entry: LogEntry): void {
    if (this.#latest.push(entry) > MAX_LATEST) this.#latest.splice(0, MAX_LATEST / 2);
  }

  #match(entry: LogEntry, presence: readonly PresenceChange[]): void {
    if (this.#tests.length === 0) return;
    const tag = tagOf(entry);
    // The master may observe again what a broker has told.
    if (tag === undefined || (tag === PRESENCE_TAG && presence.length === 0)) return;
    for (const file of this.filesFor(tag)) this.#enqueue(entry, tag, file);
  }

  #enqueue(entry: LogEntry, tag: string, file: string): void {
    const { event, name, sequence, time } = entry;
    const job = event.type === "fired" ? event.job : "jid" in event ? event.jid : undefined;
    const chain = event.type === "tagged" ? event.chain : this.#jobs.chainOf(job);
    const trigger = { file, ...identityOf(entry), tag, sequence, time, job, chain };
    const key = keyOf(trigger);
    if (this.#decided.has(trigger.sender, key)) return;
    const runs = event.type === "returned" ? this.#jobs.get(event.jid)?.state.runs : undefined;
    if (runs && runs.get(name)?.finishedAt !== time) return;
    const queue = this.waiting.get(file);
    // A return that counts replaces a copy that came before its job was written back.
    if (queue?.has(key) && !runs) return;
    const last = this.#last.get(file);
    if (last && queue && queue.size >= MAX_WAITING) last.dropped = (last.dropped ?? 0) + 1;
    else this.#add(key, trigger);
  }

  #add(key: string, trigger: Trigger): void {
    const queue = this.waiting.get(trigger.file) ?? new Map<string, Trigger>();
    queue.delete(key);
    this.waiting.set(trigger.file, queue.set(key, trigger));
    this.#last.set(trigger.file, trigger);
  }

  #applyRecord({ reactors, decisions = [], begun = [], ended = [] }: Reacted, isWrittenBack: boolean): void {
    if (reactors) this.#configure(reactors);
    for (const decision of decisions) this.#applyDecision(decision, isWrittenBack);
    for (const jid of begun) {
      const owed = this.owed.get(jid);
      if (owed) owed.hasBegun = true;
    }
    for (const { jid } of ended) this.owed.delete(jid);
  }

  #configure(reactors: readonly ReactorEntry[]): void {
    this.reactors = reactors;
    this.#tests = reactors.map(({ pattern, file }) => ({ file, matches: compileGlob(pattern) }));
  }

  #applyDecision({ trigger, reactions, isVoid }: Decision, isWrittenBack: boolean): void {
    const { sender, file, sequence, time } = trigger;
    const key = keyOf(trigger);
    const queue = this.waiting.get(file);
    if (!isVoid || queue?.get(key)?.sequence === sequence) queue?.delete(key);
    if (queue?.size === 0) this.waiting.delete(file);
    if (isVoid) return;
    const isRepeat = this.#decided.has(sender, key) || undefined;
    this.#decided.add(sender, key, time, isWrittenBack);
    for (const reaction of reactions) {
      const { jid, ending } = reaction;
      this.#jobs.noteJid(jid);
      if (!ending && !this.owed.has(jid)) this.owed.set(jid, { trigger, reaction, isRepeat });
    }
  }

  /** Nothing, for a fleet with no reactors. */
  snapshot(): ReactorSnapshot | undefined {
    if (this.reactors.length + this.waiting.size + this.owed.size === 0) return undefined;
    return {
      reactors: [...this.reactors],
      waiting: Array.from(this.waiting.values(), (queue) => [...queue.values()]).flat(),
      owed: [...this.owed.values()],
      decided: this.#decided.snapshot(),
    };
  }

  /** Comes before any `apply`. */
  restore({ reactors, waiting, owed, decided }: ReactorSnapshot): void {
    this.#configure(reactors);
    this.#decided.restore(decided);
    for (const trigger of waiting) this.#add(keyOf(trigger), trigger);
    for (const each of owed) {
      this.#jobs.noteJid(each.reaction.jid);
      this.owed.set(each.reaction.jid, each);
    }
  }
}
