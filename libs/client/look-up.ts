import { lookUpJob, type ReplyOf, RequestError, type Requester, type RequestOf } from "../protocol/index.ts";

export type JobParts = Omit<RequestOf<typeof lookUpJob>, "jid">;
export type FoundJob = NonNullable<ReplyOf<typeof lookUpJob>["job"]>;

/** How long to wait for the jobcache's answer. */
export const HISTORY_WAIT_MS = 120_000;

export class UnknownJobError extends RequestError {
  override name = "UnknownJobError";

  constructor(jid: string) {
    super(
      "refused",
      `No job has the jid ${jid}. It may be older than keep_jobs_seconds; see brine-run jobs.list_jobs.`,
    );
  }
}

export function isJid(text: string): boolean {
  return /^\d{20}$/.test(text);
}

/** A job as the job cache has it. Text that is no jid gives no `job`, as an unknown jid does. */
export async function lookUp(
  requester: Requester,
  jid: string,
  parts: JobParts,
): Promise<ReplyOf<typeof lookUpJob>> {
  return isJid(jid) ? requester.ask(lookUpJob, { ...parts, jid }, HISTORY_WAIT_MS) : {};
}
