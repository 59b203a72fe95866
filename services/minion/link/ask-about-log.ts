import { jittered, type Platform, pause } from "../../../libs/platform/index.ts";
import {
  findStored,
  MAX_RECEIPTS,
  type Method,
  type Receipt,
  RequestError,
} from "../../../libs/protocol/index.ts";
import type { Line, Uplink } from "./uplink.ts";

/** A minion can't read the log, so it asks the master what is in it, and whether there is room. */

export interface Inquirer {
  readonly uplink: Uplink;
  readonly platform: Platform;
}

/** Waits for a master as long as the connection lasts. Gives `undefined` if it is too old to know the request. */
export async function askUntilAnswered<Request, Reply>(
  { uplink, platform }: Inquirer,
  { connection }: Line,
  method: Method<Request, Reply>,
  request: NoInfer<Request>,
): Promise<Reply | undefined> {
  for (let failures = 0; ; failures++) {
    try {
      return await uplink.ask(method, request, { timeoutMs: Math.min(5000 * (failures + 1), 60_000) });
    } catch (error) {
      if (error instanceof RequestError && error.code === "refused") return undefined;
      await pause(platform.clock, jittered(platform.random, Math.min(250 * 2 ** failures, 2000)));
      if (connection.isClosed()) throw error;
    }
  }
}

/** Whether the log holds each of these messages; `undefined` if the master can't say. */
export async function areStored(
  inquirer: Inquirer,
  line: Line,
  receipts: readonly Receipt[],
): Promise<boolean[] | undefined> {
  const answers: boolean[] = [];
  for (let at = 0; at < receipts.length; at += MAX_RECEIPTS) {
    const found = await askUntilAnswered(inquirer, line, findStored, receipts.slice(at, at + MAX_RECEIPTS));
    if (!found) return undefined;
    answers.push(...found);
  }
  return answers;
}
