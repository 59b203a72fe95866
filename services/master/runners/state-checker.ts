import {
  ChannelClosedError,
  type Child,
  describeExit,
  onCall,
  startChild,
} from "../../../libs/child/index.ts";
import { programArgv } from "../../../libs/config/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import {
  type CheckFindings,
  type CheckOrder,
  checkMinion,
  findingsOf,
  type MineQuestion,
  readMine,
} from "../../../libs/states/index.ts";

const HEAP_LIMIT_MIB = 512;
const MINION_LIMIT_MS = 60_000;

/** Checks one minion at a time in a child process, and starts another after one that it had to end. */
export class StateChecker {
  readonly #signal: AbortSignal;
  readonly #readMine: ((question: MineQuestion) => Dict) | undefined;
  #child: Child | undefined;

  /** The signal kills the process. Without a mine to read, `mine.get` gets a placeholder. */
  constructor(signal: AbortSignal, mine?: (question: MineQuestion) => Dict) {
    this.#readMine = mine;
    this.#signal = signal;
  }

  async check(order: CheckOrder): Promise<CheckFindings> {
    // What it prints is dropped: as it dies, that may hold pillar.
    this.#child ??= startChild(
      process.execPath,
      [`--max-old-space-size=${HEAP_LIMIT_MIB}`, ...programArgv("state-check")],
      { signal: this.#signal, handlers: this.#readMine ? [onCall(readMine, this.#readMine)] : [] },
    );
    const { channel, exited } = this.#child;
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      this.close();
    }, MINION_LIMIT_MS);
    try {
      return findingsOf(await channel.call(checkMinion, { ...order, hasMine: this.#readMine !== undefined }));
    } catch (error) {
      let problem = `The check failed: ${error}`;
      if (isLate)
        problem = `The states did not compile within the time limit of ${MINION_LIMIT_MS / 1000} s.`;
      else if (error instanceof ChannelClosedError)
        problem = `The checking process died (${describeExit(await exited)}), perhaps at its memory limit of ${HEAP_LIMIT_MIB} MiB. Try state.check on the minion.`;
      this.close();
      return { errors: [problem] };
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.#child?.process.kill("SIGKILL");
    this.#child = undefined;
  }
}
