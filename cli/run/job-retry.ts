import { UnknownJobError } from "../../libs/client/index.ts";
import { flag, text, withDefault } from "../../libs/execution/index.ts";
import {
  isOpen,
  listJobs,
  listMinions,
  MAX_LISTED_JOBS,
  type Outcome,
  provablyNeverRan,
  RequestError,
} from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { EXIT } from "../exit.ts";
import { JobWatch } from "../job/watch.ts";
import type { Operator } from "../operator.ts";
import { counted, someOf } from "../terminal/wording.ts";
import type { FoundJob } from "./job-description.ts";
import { defineRunner } from "./runner.ts";

const onRequest = withDefault(flag, false);

export const retry = defineRunner({
  doc:
    "Publishes a job again, to the accepted minions that provably never ran it, and follows the new job.\n" +
    "Those that failed, were killed or were lost may have done some of it, so they are added only on request.\n" +
    "Earlier retries count: asking twice runs nothing twice.",
  params: { jid: text, failed: onRequest, killed: onRequest, lost: onRequest },
  async run({ jid, ...requested }, operator, options) {
    const { client, terminal, printer } = operator;
    const job = await freshJob(operator, jid);
    const accepted = new Set((await client.ask(listMinions, {})).map(({ minion }) => minion));
    const leftOut = new Map<string, string[]>();
    const chosen: string[] = [];
    for (const [minion, outcome] of await outcomesSoFar(operator, job)) {
      const objection = accepted.has(minion) ? objectionTo(outcome, requested) : "not accepted";
      if (objection === undefined) chosen.push(minion);
      else if (outcome !== "succeeded")
        leftOut
          .set(objection, leftOut.get(objection) ?? [])
          .get(objection)
          ?.push(minion);
    }
    for (const [objection, minions] of leftOut) terminal.warn(`Left out, ${objection}: ${someOf(minions)}`);
    if (chosen.length === 0) {
      printer.remark(`No minion of job ${jid} is left to retry. No command was sent, no jid was assigned.`);
      if (printer.isJson) printer.print(dict());
      return EXIT.badTarget;
    }
    terminal.warn(`Retrying job ${jid} on ${counted(chosen.length, "minion")}: ${someOf(chosen)}`);
    const request = {
      target: { type: "list", expr: chosen },
      calls: job.calls,
      timeoutSeconds: options.timeout || job.timeoutSeconds || undefined,
      queueSeconds: job.queueSeconds,
      jobTimeoutSeconds: job.jobTimeoutSeconds,
      batch: job.batch && { ...job.batch, sizes: job.batch.sizes.join(",") },
      stream: options.async ? undefined : job.stream,
      retryOf: jid,
    };
    return new JobWatch(operator, options).publish(request, { waits: !options.async });
  },
});

function objectionTo(outcome: Outcome, requested: Partial<Record<Outcome, boolean>>): string | undefined {
  if (provablyNeverRan(outcome) || requested[outcome]) return undefined;
  return isOpen(outcome) ? `still ${outcome}` : `${outcome} (add ${outcome}=True to run it there again)`;
}

function stale(): RequestError {
  return new RequestError(
    "unavailable",
    "The job cache can't yet say who has run the job, so nothing was published. See brine-run manage.doctor.",
  );
}

async function freshJob({ client }: Operator, jid: string): Promise<FoundJob> {
  const { job, lag } = await client.lookUp(jid, {});
  if (lag) throw stale();
  if (!job) throw new UnknownJobError(jid);
  return job;
}

/** Each roster minion's outcome in the last later attempt that may have run there, or else in the job itself. */
async function outcomesSoFar(operator: Operator, job: FoundJob): Promise<Map<string, Outcome>> {
  const outcomes = new Map(job.runs.map(({ minion, outcome }) => [minion, outcome]));
  let first = job;
  while (first.retryOf !== undefined) {
    const { job: earlier } = await operator.client.lookUp(first.retryOf, { minion: "" });
    if (!earlier || earlier.jid >= first.jid) break;
    first = earlier;
  }
  const functions = job.calls.slice(0, 1).map(({ fun }) => fun.replace(/[*?[]/g, "[$&]"));
  const request = { functions, from: first.publishedAt, limit: MAX_LISTED_JOBS };
  const { jobs, lag, more } = await operator.client.ask(listJobs, request, 120_000);
  if (lag || more) throw stale();
  const attempts = new Set([first.jid, first.retryOf ?? first.jid]);
  for (const { jid, retryOf = "" } of jobs.reverse()) {
    if (!attempts.has(retryOf)) continue;
    attempts.add(jid);
    if (jid <= job.jid) continue;
    for (const { minion, outcome } of (await freshJob(operator, jid)).runs) {
      if (outcomes.has(minion) && !provablyNeverRan(outcome)) outcomes.set(minion, outcome);
    }
  }
  return outcomes;
}
