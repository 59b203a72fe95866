import type { checkCall, Principal, RequestOf } from "../../../libs/protocol/index.ts";
import { screenJob } from "../access/jobs.ts";
import { candidatesFor, compileFor, resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";
import { batchSizes } from "./batch-size.ts";

/** Judges a job as its publication would, and publishes nothing. */
export async function checkJob(
  term: Term,
  job: NonNullable<RequestOf<typeof checkCall>["job"]>,
  caller: Principal,
): Promise<void> {
  await term.followed.catchUpOnFacts();
  const target = compileFor(term, job.target);
  const admit = await screenJob(term, caller, job, target);
  await admit((await resolveRoster(term, target, candidatesFor(term, target))).matched);
  if (job.batch) batchSizes(job.batch.sizes, 0);
}
