import { Limiter } from "../../../libs/async/index.ts";
import { type Route, readMessage, receiptFor, route } from "../../../libs/bus/index.ts";
import { findStored, type Receipt, subjectOf } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** After a broker's restart a whole fleet may ask, and a broker drops all its queued requests once 10,000 wait. */
const READS_AT_ONCE = 256;

/** Tells a minion which of its messages the log holds, so that it sends only the others again. */
export function receiptRoutes({ connection }: Term): Route[] {
  const reads = new Limiter(READS_AT_ONCE);

  async function isStored(minion: string, { sequence, digest }: Receipt): Promise<boolean> {
    const stored =
      sequence > 0 ? await reads.run(() => readMessage(connection, { seq: sequence })) : undefined;
    // Of any other subject, the answer would let a minion test guesses at what it may not read.
    const isOwn = (["run", "return", "part"] as const).some(
      (family) => stored?.subject === subjectOf(family, minion),
    );
    return stored !== undefined && isOwn && receiptFor(sequence, stored.payload).digest === digest;
  }

  return [
    route(findStored, async (receipts, { name: minion }) => {
      const answers: boolean[] = [];
      for (const receipt of receipts) answers.push(await isStored(minion, receipt));
      return answers;
    }),
  ];
}
