import { isDeepStrictEqual } from "node:util";
import { coalesced } from "../../../libs/async/index.ts";
import { readMove } from "../../../libs/authority/index.ts";
import type { StoredMessage } from "../../../libs/bus/index.ts";
import { type Call, runOnMaster } from "../../../libs/protocol/index.ts";
import type { Renderer } from "../../../libs/reactor/messages.ts";
import type { Gate } from "../access/gate.ts";
import { holdForWriteBack } from "../broker-hold.ts";
import { repeat, reportFailure, type Term } from "../term.ts";
import { Actor } from "./actor.ts";
import { Lane } from "./lane.ts";
import { QueuedMessages } from "./queued-messages.ts";
import { REACTOR, type Stage } from "./stage.ts";

const CHECK_CONFIG_EVERY_MS = 2000;
const TASK = "Recording the reactors";

/** Answers events with the files of the `reactor` key, from wherever the record has got to. */
export class Reactor {
  readonly render: Renderer;
  readonly #term: Term;
  readonly #lanes = new Map<string, Lane>();
  readonly #queued: QueuedMessages;
  #gate: Gate | undefined;
  #open: ((file: string) => Lane) | undefined;
  #recorded: Term["config"]["lastGood"] | undefined;

  constructor(term: Term) {
    this.#term = term;
    this.#queued = new QueuedMessages(term.state.reactions);
    const run = async (call: Call) =>
      (await this.#gate?.requesterFor(REACTOR).ask(runOnMaster("read"), call))?.value ?? null;
    this.render = term.openRenderer(run, term.signal);
  }

  /** Puts the config's reactors on record, unless the log has them. They answer the events that follow. */
  readonly configure: () => Promise<void> = coalesced(async () => {
    const { config, state, writer } = this.#term;
    const { lastGood } = config;
    const reactors = lastGood.settings.reactor ?? [];
    if (!isDeepStrictEqual(reactors, state.reactions.reactors))
      await writer.writeFenced({ type: "reacted", reactors });
    const [first] = this.#recorded === lastGood ? [] : reactors;
    this.#recorded = lastGood;
    // So that no event waits for the process to start.
    if (first) this.render({ file: first.file, events: [], opts: lastGood.opts }).catch(() => undefined);
  });

  /** A failure is logged, and tried again. */
  configureOrReport(): Promise<void> {
    return this.configure().catch((error: unknown) => reportFailure(this.#term, TASK, error));
  }

  /** Runners make their requests through the gate, so nothing runs before it is there. */
  begin(gate: Gate): void {
    const term = this.#term;
    const stopsBefore = readMove(term.config.lastGood)?.stopsJobsBefore ?? 0;
    const stage: Stage = { term, gate, render: this.render, queued: this.#queued, stopsBefore };
    const actor = new Actor(stage);
    this.#gate = gate;
    void actor.carryOut([...term.state.reactions.owed.keys()]);
    const decide = (): void => {
      if (term.signal.aborted) return;
      this.#open = (file) => new Lane(stage, actor, file);
      this.#wakeLanes();
    };
    void holdForWriteBack(term).then(decide);
    repeat(term, CHECK_CONFIG_EVERY_MS, TASK, async () => {
      if (this.#recorded !== term.config.lastGood) await this.configure();
    });
  }

  /** Call it after each entry of the log. */
  observe(message: StoredMessage): void {
    this.#queued.observe(message);
    this.#wakeLanes();
  }

  #wakeLanes(): void {
    if (!this.#open) return;
    for (const file of this.#term.state.reactions.waiting.keys()) {
      const lane = this.#lanes.get(file) ?? this.#open(file);
      this.#lanes.set(file, lane);
      lane.wake();
    }
  }
}
