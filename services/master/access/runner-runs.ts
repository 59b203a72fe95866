import { readMessage } from "../../../libs/bus/index.ts";
import { isJid } from "../../../libs/client/look-up.ts";
import {
  decodeEvent,
  type LogEntry,
  type Principal,
  type RunnerRun,
  subjectOf,
} from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** The last event of a runner that nobody waited for, if the log has one and the caller may see it. */
export async function findRunnerRun(
  term: Term,
  caller: Principal,
  jid: string,
): Promise<LogEntry<RunnerRun> | undefined> {
  const message =
    isJid(jid) && (await readMessage(term.connection, { last_by_subj: subjectOf("runner", jid) }));
  if (!message) return undefined;
  const { name, event } = decodeEvent(message.subject, message.payload);
  const { sightOf } = await import("./sight.ts");
  if (event.type !== "runner" || !(await sightOf(term, caller)).run(event)) return undefined;
  return { sequence: message.sequence, time: message.time, name, event };
}
