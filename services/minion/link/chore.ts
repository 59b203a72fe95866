import { jittered, type Platform, pause } from "../../../libs/platform/index.ts";
import type { Line } from "./uplink.ts";

/** Work that is tried again, after longer and longer pauses, until it is done or its connection ends. */
export class Chore {
  readonly #platform: Platform;
  readonly #attempt: (line: Line) => Promise<boolean>;
  #workingOn: Line | undefined;
  #isWanted = false;

  /** `attempt` resolves to whether the work is done. */
  constructor(platform: Platform, attempt: (line: Line) => Promise<boolean>) {
    this.#platform = platform;
    this.#attempt = attempt;
  }

  /** If it is under way on this connection, there is one more attempt after the present one. */
  async start(line: Line): Promise<void> {
    const { clock, random } = this.#platform;
    this.#isWanted = true;
    if (this.#workingOn === line) return;
    this.#workingOn = line;
    for (let failures = 0; this.#isWanted && !line.connection.isClosed(); ) {
      this.#isWanted = false;
      if (await this.#attempt(line)) continue;
      this.#isWanted = true;
      await pause(clock, jittered(random, Math.min(500 * 2 ** failures++, 10_000)));
    }
    if (this.#workingOn === line) this.#workingOn = undefined;
  }
}
