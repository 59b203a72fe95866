import { setImmediate as nextTurn } from "node:timers/promises";
import { SerialQueue } from "../../../libs/async/index.ts";
import type { MinionHost } from "../../../libs/execution/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";
import type { CallResult } from "../runtime/index.ts";
import type { ActiveJob } from "./active-job.ts";
import { executeCalls, siteModulesOf } from "./execute-calls.ts";
import type { DaemonHost } from "./job-messages.ts";

/** Runs the states of simulated minions in the process that they share, since a thousand more wouldn't fit. */
export class SharedRuns {
  readonly #turns = new SerialQueue();

  /** A site's modules never run in a daemon's process. */
  takes(calls: readonly Call[], host: MinionHost): boolean {
    return calls.every(({ fun }) => fun.startsWith("state.")) && siteModulesOf(host).length === 0;
  }

  async run(host: DaemonHost, job: ActiveJob, prepared: Promise<void> | undefined): Promise<CallResult> {
    await this.#inTurn(prepared);
    const { files } = host;
    const paced: DaemonHost = {
      ...host,
      pillar: (choice) => this.#inTurn(host.pillar(choice)),
      files: {
        environments: () => this.#inTurn(files.environments()),
        list: (env, prefix) => this.#inTurn(files.list(env, prefix)),
        locate: (env, path) => this.#inTurn(files.locate(env, path)),
        locateMany: (env, paths) => this.#inTurn(files.locateMany(env, paths)),
      },
    };
    return executeCalls(paced, job, job.order.calls);
  }

  /** One run goes on in each turn of the event loop, so that all the minions still answer the broker's pings. */
  async #inTurn<Answer>(asking: Promise<Answer> | Answer): Promise<Answer> {
    const answer = await asking;
    await this.#turns.run(() => nextTurn());
    return answer;
  }
}
