import { HISTORY_WAIT_MS, UnknownJobError } from "../../../libs/client/look-up.ts";
import { readLiveOutput, readOutputs, readProgress } from "../../../libs/protocol/index.ts";
import {
  liveOutputSchema,
  outputsSchema,
  progressSchema,
  reasonsSchema,
  shownReturnSchema,
} from "../../../libs/replies/index.ts";
import { isoTime, warnOfLag } from "../../../libs/runners/jobs/description.ts";
import { causesOf } from "../../../libs/runners/jobs/explanation.ts";
import { HttpError } from "../http/errors.ts";
import { findJob } from "./history.ts";
import { operation } from "./operation.ts";
import { describeJob, describeSelection, JOB_PATH, RUN_PATH } from "./shapes.ts";
import { showReturn } from "./shown-return.ts";
import { stagesOf } from "./stages.ts";

/** A job in parts that stay small, however many minions it has and whatever they return. */

const progress = operation(
  {
    name: "GET /v1/jobs/:jid/progress",
    id: "getProgress",
    summary: "A job's minions by outcome, with the progress of its batches or its steps.",
    path: JOB_PATH,
    reply: progressSchema,
  },
  async ({ path }, exchange) => {
    const { progress, lag } = await exchange.client.ask(readProgress, path, HISTORY_WAIT_MS);
    warnOfLag(exchange, lag);
    if (!progress) throw new UnknownJobError(path.jid);
    const { job, roster, released, steps } = progress;
    const { batch, counts = {} } = job;
    const { failed = 0, killed = 0, lost = 0 } = counts;
    return {
      ...describeJob(job),
      streams: job.stream === true,
      is_orchestration: job.orchestration !== undefined,
      roster,
      batch: batch
        ? {
            stages: stagesOf(batch.sizes, released, counts),
            wait_seconds: batch.waitSeconds,
            max_errors: batch.maxErrors === undefined ? null : Math.max(batch.maxErrors, 1),
            errors: failed + killed + lost,
          }
        : null,
      steps: steps.map(({ beganAt, endedAt, ...step }) => {
        return { ...step, began_at: isoTime(beganAt), ended_at: isoTime(endedAt ?? undefined) };
      }),
    };
  },
);

const outputs = operation(
  {
    name: "GET /v1/jobs/:jid/outputs",
    id: "groupOutputs",
    summary: "A job's minions, grouped by what they returned or why they didn't.",
    path: JOB_PATH,
    reply: outputsSchema,
  },
  async ({ path }, exchange) => {
    const { outputs, lag } = await exchange.client.ask(readOutputs, path, HISTORY_WAIT_MS);
    warnOfLag(exchange, lag);
    if (!outputs) throw new UnknownJobError(path.jid);
    return outputs;
  },
);

const reasons = operation(
  {
    name: "GET /v1/jobs/:jid/reasons",
    id: "explainJob",
    summary: "Why each minion was on or off the roster, and what caused the job.",
    path: JOB_PATH,
    reply: reasonsSchema,
  },
  async ({ path: { jid } }, exchange) => {
    const job = await findJob(exchange, jid, { minion: "", selection: true });
    return {
      target: job.selection?.expanded ?? null,
      groups: job.selection ? describeSelection(job.selection) : [],
      caused_by: await causesOf(job, exchange.client),
    };
  },
);

const shownReturn = operation(
  {
    name: "GET /v1/jobs/:jid/minions/:minion/return",
    id: "showReturn",
    summary: "One minion's return as text or as states, cut to what a page can show.",
    path: RUN_PATH,
    reply: shownReturnSchema,
  },
  async ({ path: { jid, minion } }, exchange) => {
    const { runs } = await findJob(exchange, jid, { minion, returns: true });
    return showReturn(runs[0]?.result?.value);
  },
);

const liveOutput = operation(
  {
    name: "GET /v1/jobs/:jid/minions/:minion/output",
    id: "getLiveOutput",
    summary: "The end of what one minion has streamed so far.",
    path: RUN_PATH,
    reply: liveOutputSchema,
  },
  async ({ path }, { client }) => {
    const { text, isCut = false } = await client.ask(readLiveOutput, path);
    if (text !== undefined) return { text, is_cut: isCut };
    throw new HttpError(
      404,
      "The master holds no such job. Once a job has ended, its returns have its output.",
    );
  },
);

export const PROGRESS_OPERATIONS = [progress, outputs, reasons, shownReturn, liveOutput];
