import type { Trigger } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

const MINUTE_MS = 60_000;

/** Stops one file's loops and storms. It goes by the events' own times, so a backlog is not taken for a burst. */
export class Limits {
  readonly #config: Term["config"];
  #minute = { from: Number.NEGATIVE_INFINITY, actions: 0, looping: 0 };

  constructor(config: Term["config"]) {
    this.#config = config;
  }

  /** Counts these actions, or says why they must not run. */
  refusalOf({ file, time, chain = [] }: Trigger, actions: number): string | undefined {
    const { reactor_max_depth, reactor_max_rate, reactor_max_loop_rate } = this.#config.lastGood.settings;
    if (chain.length >= reactor_max_depth)
      return `The event came from a chain of ${chain.length} reactions, which is reactor_max_depth. Look for a loop in ${[...new Set(chain)].join(", ")}.`;
    if (Math.abs(time - this.#minute.from) >= MINUTE_MS)
      this.#minute = { from: time, actions: 0, looping: 0 };
    const minute = this.#minute;
    const looping = chain.includes(file) ? actions : 0;
    if (minute.looping + looping > reactor_max_loop_rate)
      return `This file is answering its own reactions with more than ${reactor_max_loop_rate} actions a minute, which is reactor_max_loop_rate. Look for a loop.`;
    if (minute.actions + actions > reactor_max_rate)
      return `This file's events call for more than ${reactor_max_rate} actions a minute, which is reactor_max_rate. Find their sender, or raise it.`;
    minute.actions += actions;
    minute.looping += looping;
    return undefined;
  }
}
