import * as v from "valibot";
import { callApi } from "../../../libs/bus/index.ts";
import { STREAM } from "../../../libs/protocol/index.ts";
import { discoverBrokers } from "../brokers.ts";
import type { Term } from "../term.ts";

/**
 * A clustered nats-server 2.9.10 that restarts replays each purge without its filter and its bound, and so
 * drops the whole log up to then, keys included.
 */
export async function mayPurge(term: Term): Promise<boolean> {
  if (term.connection.info?.cluster === undefined) return true;
  const brokers = await discoverBrokers(term, 1000);
  return brokers.length > 0 && !brokers.some(({ ver }) => /^2\.\d\./.test(ver));
}

export async function purge({ connection }: Term, filter: string, before: number): Promise<void> {
  // To the broker, a sequence of 0 or 1 means no bound at all.
  if (before > 1)
    await callApi(connection, `STREAM.PURGE.${STREAM}`, { filter, seq: before }, v.object({}), 60_000);
}
