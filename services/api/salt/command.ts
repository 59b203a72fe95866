import type { BrineClient } from "../../../libs/client/index.ts";
import type { checkCall, RequestOf } from "../../../libs/protocol/index.ts";

export type Check = RequestOf<typeof checkCall>;

/** One of a request's commands, read and found well formed. */
export interface Command {
  /** What it asks of the master, to be judged before any command of its request runs. */
  readonly check: Check;
  /** The same as it was written, where that differs. The rules must permit this too. */
  readonly checkAsSent?: Check | undefined;
  /** Gives its entries of the answer's `return`. */
  run(client: BrineClient): Promise<unknown[]>;
}
