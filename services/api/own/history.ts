import * as v from "valibot";
import {
  type FoundJob,
  HISTORY_WAIT_MS,
  type JobParts,
  UnknownJobError,
} from "../../../libs/client/look-up.ts";
import { jidField, listActiveJobs, listAudit, namesField } from "../../../libs/protocol/index.ts";
import {
  about,
  auditSchema,
  explanationSchema,
  jobListSchema,
  jobSchema,
  outcomeField,
  runSchema,
} from "../../../libs/replies/index.ts";
import { isoTime, warnOfLag } from "../../../libs/runners/jobs/description.ts";
import { causesOf, explainRun } from "../../../libs/runners/jobs/explanation.ts";
import { askForJobs } from "../../../libs/runners/jobs/lists.ts";
import type { Exchange } from "../http/route.ts";
import { operation } from "./operation.ts";
import { describeJob, describeRun, globs, JOB_PATH, limit, PERIOD, RUN_PATH } from "./shapes.ts";

/** What the job cache holds: jobs, and the audit trail. */

export async function findJob(exchange: Exchange, jid: string, parts: JobParts): Promise<FoundJob> {
  const { job, lag } = await exchange.client.lookUp(jid, parts);
  warnOfLag(exchange, lag);
  if (!job) throw new UnknownJobError(jid);
  return job;
}

const user = globs("The user, or the one behind sudo.");

const list = operation(
  {
    name: "GET /v1/jobs",
    id: "listJobs",
    summary: "The jobs that pass every filter, newest first. It takes a rule for jobs.list_jobs.",
    query: {
      fun: globs("One of its functions."),
      target: globs("The text of its target."),
      minion: globs("A minion on its roster."),
      user,
      outcome: v.optional(about("Some minion must have one of these.", v.array(outcomeField))),
      ...PERIOD,
      before: v.optional(jidField),
    },
    reply: jobListSchema,
  },
  async ({ query: { fun, target, minion, user, outcome, ...rest } }, exchange) => {
    const filters = { functions: fun, targets: target, minions: minion, users: user, outcomes: outcome };
    const { jobs, more, lag } = await askForJobs(exchange.client, { ...filters, ...rest });
    warnOfLag(exchange, lag);
    return { jobs: jobs.map(describeJob), next: (more && jobs.at(-1)?.jid) || null };
  },
);

const active = operation(
  {
    name: "GET /v1/jobs/active",
    id: "listActiveJobs",
    summary: "The jobs that are not closed, newest first. It takes a rule for jobs.active.",
    query: { limit },
    reply: v.object({
      jobs: v.array(
        v.object({
          ...jobSchema.entries,
          running: namesField,
          returned: namesField,
          waiting: about("Pending or queued.", namesField),
        }),
      ),
      more: about("The limit left older ones out.", v.boolean()),
    }),
  },
  async ({ query }, exchange) => {
    const { jobs, more, lag } = await exchange.client.ask(listActiveJobs, query, HISTORY_WAIT_MS);
    warnOfLag(exchange, lag);
    const described = jobs.map(({ running, returned, waiting, ...job }) => {
      return { ...describeJob(job), running: running.map(({ minion }) => minion), returned, waiting };
    });
    return { jobs: described, more };
  },
);

const one = operation(
  {
    name: "GET /v1/jobs/:jid",
    id: "getJob",
    summary: "A job, with each roster minion's outcome and its evidence.",
    path: JOB_PATH,
    query: { returns: v.optional(about("Adds what each minion returned.", v.boolean()), false) },
    reply: v.object({ ...jobSchema.entries, runs: v.array(runSchema) }),
  },
  async ({ path, query }, exchange) => {
    const job = await findJob(exchange, path.jid, query);
    return { ...describeJob(job), runs: job.runs.map((run) => describeRun(run.minion, run, run.result)) };
  },
);

const oneRun = operation(
  {
    name: "GET /v1/jobs/:jid/minions/:minion",
    id: "explainRun",
    summary: "One minion's return and evidence, and why it was on or off the roster.",
    path: RUN_PATH,
    query: { returns: v.optional(about("Adds what it returned.", v.boolean()), true) },
    reply: explanationSchema,
  },
  async ({ path: { jid, minion }, query }, exchange) => {
    const job = await findJob(exchange, jid, { minion, ...query, selection: true });
    const { run, why, terms = [], timeline } = explainRun(job, minion);
    return {
      run: run ? describeRun(minion, run, run.result) : null,
      why,
      terms: [...terms],
      caused_by: await causesOf(job, exchange.client),
      timeline,
    };
  },
);

const audit = operation(
  {
    name: "GET /v1/audit",
    id: "listAudit",
    summary:
      "Logins, refusals, and changes to keys and credentials, newest first. It takes a rule for audit.list.",
    query: {
      user,
      action: globs("What was done or tried."),
      subject: globs("What was acted on."),
      allowed: v.optional(v.boolean()),
      ...PERIOD,
      before: v.optional(v.string()),
    },
    reply: auditSchema,
  },
  async ({ query: { user: users, action: actions, subject: subjects, ...rest } }, exchange) => {
    const { records, more, lag } = await exchange.client.ask(
      listAudit,
      { users, actions, subjects, ...rest },
      HISTORY_WAIT_MS,
    );
    warnOfLag(exchange, lag);
    const described = records.map(
      ({
        at,
        user = null,
        subject = null,
        via = null,
        sudoUser = null,
        source = null,
        detail = null,
        ...record
      }) => {
        return { ...record, at: isoTime(at), user, subject, via, sudo_user: sudoUser, source, detail };
      },
    );
    return { records: described, next: (more && records.at(-1)?.id) || null };
  },
);

export const HISTORY_OPERATIONS = [list, active, one, oneRun, audit];
