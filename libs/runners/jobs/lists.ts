import { HISTORY_WAIT_MS } from "../../client/look-up.ts";
import {
  INVALID,
  integer,
  listOf,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { counted, OUTPUTTERS } from "../../output/index.ts";
import { DEFAULT_LISTED_JOBS, listActiveJobs, listJobs, MAX_LISTED_JOBS } from "../../protocol/index.ts";
import { dict } from "../../python/index.ts";
import { defineQuery, defineRunner, unsupported } from "../runner.ts";
import { describeJob, describeWithResults, findJob, warnOfLag } from "./description.ts";
import { parseTime } from "./times.ts";

const globs = optional(
  parameter("globs, parted by commas", (value) => {
    const items = listOf(text).convert(value);
    return items === INVALID ? INVALID : items.flatMap((item) => item.split(",").map((glob) => glob.trim()));
  }),
);

const time = optional(
  parameter('a time such as "2026-01-02 03:04" or "2026, Jan 02 03:04:05"', (value) => {
    const written = text.convert(value);
    return (written === INVALID ? undefined : parseTime(written)) ?? INVALID;
  }),
);

const limit = withDefault(
  parameter(`a whole number from 1 to ${MAX_LISTED_JOBS}`, (value) => {
    const count = integer.convert(value);
    return count !== INVALID && count >= 1 && count <= MAX_LISTED_JOBS ? count : INVALID;
  }),
  DEFAULT_LISTED_JOBS,
);

const outputter = optional(oneOf(...OUTPUTTERS));

function cutShort(count: number): string {
  return `The list stops at ${counted(count, "job")}. Raise limit=, up to ${MAX_LISTED_JOBS}, to see more.`;
}

export const listAllJobs = defineRunner({
  doc: "The newest jobs that pass every filter. Times are UTC unless they name a zone.",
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
  },
  async run({ search_function: functions, search_target: targets, start_time, end_time, ...named }, context) {
    const request = { functions, targets, from: start_time, to: end_time, limit: named.limit };
    const { jobs, more, lag } = await context.host.ask(listJobs, request, HISTORY_WAIT_MS);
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
