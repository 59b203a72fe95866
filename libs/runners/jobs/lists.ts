import { HISTORY_WAIT_MS } from "../../client/look-up.ts";
import { oneOf, optional } from "../../execution/index.ts";
import { OUTPUTTERS } from "../../output/index.ts";
import {
  listActiveJobs,
  listJobs,
  type ReplyOf,
  RequestError,
  type Requester,
  type RequestOf,
} from "../../protocol/index.ts";
import { dict } from "../../python/index.ts";
import { defineQuery, defineRunner, unsupported } from "../runner.ts";
import { describeJob, describeWithResults, findJob, warnOfLag } from "./description.ts";
import { cutShort, globs, limit, time } from "./filters.ts";

const outputter = optional(oneOf(...OUTPUTTERS));

export async function askForJobs(
  host: Requester,
  request: RequestOf<typeof listJobs>,
): Promise<ReplyOf<typeof listJobs>> {
  const reply = await host.ask(listJobs, request, HISTORY_WAIT_MS);
  const knowsOthers = reply.knowsAllFilters || !(request.minions ?? request.users ?? request.before);
  if (knowsOthers && (reply.knowsOutcomes || !request.outcomes)) return reply;
  throw new RequestError("refused", "The jobcache is too old for that filter. Upgrade it.");
}

export const listAllJobs = defineRunner({
  doc:
    "The newest jobs that pass every filter. Times are UTC unless they name a zone.\n" +
    "search_minion looks at each job's roster, and search_user also at who was behind sudo.",
  right: "history",
  params: {
    ext_source: unsupported,
    outputter,
    search_metadata: unsupported,
    search_function: globs,
    search_target: globs,
    start_time: time,
    end_time: time,
    display_progress: unsupported,
    limit,
    search_minion: globs,
    search_user: globs,
  },
  async run({ search_function: functions, search_target: targets, start_time, end_time, ...named }, context) {
    const { search_minion: minions, search_user: users } = named;
    const request = {
      functions,
      targets,
      minions,
      users,
      from: start_time,
      to: end_time,
      limit: named.limit,
    };
    const { jobs, more, lag } = await askForJobs(context.host, request);
    warnOfLag(context, lag);
    return {
      value: new Map(jobs.reverse().map((job) => [job.jid, describeJob(job)])),
      outputter: named.outputter,
      warnings: more ? [cutShort(jobs.length)] : [],
    };
  },
});

export const lastRun = defineRunner({
  doc: "The newest job that passes the filters, as jobs.print_job shows it; False if there is none.",
  right: "history",
  params: {
    ext_source: unsupported,
    outputter,
    metadata: unsupported,
    function: globs,
    target: globs,
    display_progress: unsupported,
  },
  async run(named, context) {
    const request = { functions: named.function, targets: named.target, limit: 1 };
    const { jobs, lag } = await context.host.ask(listJobs, request, HISTORY_WAIT_MS);
    const job = jobs[0] && (await findJob(context, jobs[0].jid, { returns: true }));
    if (!job) warnOfLag(context, lag);
    return { value: job ? dict({ [job.jid]: describeWithResults(job) }) : false, outputter: named.outputter };
  },
});

export const active = defineQuery({
  doc: "The jobs that are not closed: who is running each, who has returned, and who is still waiting.",
  right: "history",
  params: { display_progress: unsupported, limit },
  async run(named, context) {
    const { jobs, more, lag } = await context.host.ask(
      listActiveJobs,
      { limit: named.limit },
      HISTORY_WAIT_MS,
    );
    warnOfLag(context, lag);
    if (more) context.warn(cutShort(jobs.length));
    return new Map(
      jobs.reverse().map((job) => [
        job.jid,
        describeJob(job, {
          Running: job.running.map(({ minion, pid = null }) => new Map([[minion, pid]])),
          Returned: job.returned,
          ...(job.waiting.length > 0 && { Waiting: job.waiting }),
        }),
      ]),
    );
  },
});
