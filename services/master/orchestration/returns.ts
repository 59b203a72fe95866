import { readMessage, readWhole } from "../../../libs/bus/index.ts";
import { lookUp } from "../../../libs/client/look-up.ts";
import { asRunnerResult } from "../../../libs/orchestration/calls.ts";
import type { MaskedResult } from "../../../libs/protocol/index.ts";
import { hasReturned, MASTER_NAME, RequestError, returnIn } from "../../../libs/protocol/index.ts";
import type { Value } from "../../../libs/python/index.ts";
import { historyOf } from "../requester.ts";
import type { Term } from "../term.ts";

const READ_AT_ONCE = 32;

/** Gives a result's value, with or without its secrets. */
type ReadResult = (result: MaskedResult) => Value;

/** What each minion returned to a closed job. The master keeps no values, so it reads the log, or else the history. */
export async function returnsOf(term: Term, jid: string, read: ReadResult): Promise<Map<string, Value>> {
  const job = term.state.jobs.get(jid);
  const returned = Array.from(job?.state.runs ?? []).filter(([, { outcome }]) => hasReturned(outcome));
  const values = new Map<string, Value>();
  const cursors = (job && term.followed.trails.of(job)?.cursors) ?? [];
  for (let at = 0; at < cursors.length; at += READ_AT_ONCE) {
    const reading = cursors.slice(at, at + READ_AT_ONCE).map(async (cursor) => {
      const held = term.followed.trails.contentAt(cursor.sequence);
      const message = held
        ? { ...cursor, ...held }
        : await readMessage(term.connection, { seq: cursor.sequence });
      const found = message && returnIn(await readWhole(term.connection, message));
      if (found) values.set(found.minion, read(found.result));
    });
    await Promise.all(reading);
  }
  const isWhole = (): boolean => returned.every(([minion]) => values.has(minion));
  if (job && isWhole()) return values;
  const { job: stored, lag } = await lookUp(historyOf(term), jid, { returns: true });
  for (const { minion, result } of stored?.runs ?? []) if (result) values.set(minion, read(result));
  if (lag && !(stored?.closed && isWhole()))
    throw new RequestError("unavailable", `The job cache has yet to store the returns of job ${jid}.`);
  return values;
}

/** What the runner gives for a closed orchestration that the master holds. */
export async function resultOf(
  term: Term,
  jid: string,
  read: ReadResult,
): Promise<ReturnType<typeof asRunnerResult>> {
  const job = term.state.jobs.get(jid)?.state;
  const value = (await returnsOf(term, jid, read)).get(MASTER_NAME) ?? null;
  const retcode = job?.runs.get(MASTER_NAME)?.retcode ?? 1;
  return asRunnerResult(job?.published.calls[0]?.fun ?? "", { value, retcode });
}
