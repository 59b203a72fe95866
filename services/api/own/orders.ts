import * as v from "valibot";
import { parseArguments } from "../../../libs/arguments/index.ts";
import { HISTORY_WAIT_MS } from "../../../libs/client/look-up.ts";
import { type JobRequest, onTheWire } from "../../../libs/client/publish.ts";
import { ExecutionError } from "../../../libs/execution/index.ts";
import { shellSplit } from "../../../libs/host/system/shell-words.ts";
import {
  checkCall,
  countField,
  idempotencyKeyField,
  listPermittedFunctions,
  namesField,
  previewRetry,
  RequestError,
  resolveTarget,
  secondsField,
  validate,
} from "../../../libs/protocol/index.ts";
import { type Dict, dict, isDict, toPlain, type Value } from "../../../libs/python/index.ts";
import {
  about,
  cancellationSchema,
  functionListSchema,
  publicationSchema,
  reasonedGroupsSchema,
  retryPreviewSchema,
  retrySchema,
} from "../../../libs/replies/index.ts";
import { runRunner } from "../../../libs/runners/index.ts";
import { cancel } from "../../../libs/runners/jobs/control.ts";
import { retry } from "../../../libs/runners/jobs/retry.ts";
import { operation, strict } from "./operation.ts";
import { describeSelection, JOB_PATH, TARGET, targetOf } from "./shapes.ts";

/** Previewing, publishing, cancelling and retrying. */

const positiveSeconds = v.pipe(secondsField, v.minValue(0.001));
const timeout_seconds = v.optional(about("How long a minion has to start the job.", positiveSeconds));
const flag = (text: string) => v.optional(about(text, v.boolean()), false);

const preview = operation(
  {
    name: "POST /v1/preview",
    id: "previewTarget",
    summary: "Which minions a target selects now, and why. Nothing is published.",
    body: TARGET,
    reply: v.object({
      target: about("With its nodegroups expanded.", v.string()),
      minions: namesField,
      unknown: about("Named in a list, but not accepted.", namesField),
      groups: reasonedGroupsSchema,
    }),
  },
  async ({ body }, { client }) => {
    const { matched, unknown, selection } = await client.ask(
      resolveTarget,
      { target: targetOf(body) },
      60_000,
    );
    return { target: selection.expanded, minions: matched, unknown, groups: describeSelection(selection) };
  },
);

const callSchema = strict({
  fun: v.pipe(v.string(), v.nonEmpty()),
  args: v.optional(v.array(v.unknown())),
  kwargs: v.optional(v.record(v.string(), v.unknown())),
  line: v.optional(
    about(
      "Arguments as they are typed after the function's name in a shell, with no expansion. They come before args, and yield to kwargs.",
      v.string(),
    ),
  ),
});

function argumentsIn(line: string) {
  try {
    return parseArguments(shellSplit(line));
  } catch (error) {
    if (!(error instanceof ExecutionError)) throw error;
    throw new RequestError(
      "bad_request",
      `The arguments can't be read. ${error.message} Quote them as in a shell.`,
    );
  }
}

/** The schema has passed a plain copy, which has lost whole floats, large integers and the order of keys. */
function exactCalls(body: Value) {
  return ((body as Dict).get("calls") as Dict[]).map((call, at) => {
    const typed = argumentsIn((call.get("line") ?? "") as string);
    const kwargs = call.get("kwargs") ?? dict();
    // The schema takes an array for a record.
    if (!isDict(kwargs))
      throw new RequestError(
        "bad_request",
        `The request is not valid: body.calls.${at}.kwargs: Expected an object.`,
      );
    return {
      fun: call.get("fun") as string,
      args: [...typed.args, ...((call.get("args") ?? []) as Value[])],
      kwargs: new Map([...typed.kwargs, ...kwargs]),
    };
  });
}

const JOB = {
  ...TARGET,
  calls: about("Several make a compound command.", v.pipe(v.array(callSchema), v.minLength(1))),
  timeout_seconds,
  queue_seconds: v.optional(about("How long the job waits for a minion that is offline.", secondsField)),
  job_timeout_seconds: v.optional(about("The job is killed where it runs longer.", positiveSeconds)),
  subset: v.optional(about("Runs on only this many of the minions.", v.pipe(countField, v.minValue(1)))),
  stream: v.optional(about("Commands send their output as it comes.", v.boolean())),
  batch: v.optional(
    strict({
      sizes: about("A count, a percentage, or a ramp such as 1,10%,50%.", v.string()),
      wait_seconds: v.optional(secondsField),
      max_errors: v.optional(about("The rest are skipped once so many have erred.", countField)),
    }),
  ),
};

function jobRequestOf(body: v.InferOutput<v.ObjectSchema<typeof JOB, undefined>>, value: Value): JobRequest {
  const { batch } = body;
  return {
    target: targetOf(body),
    calls: exactCalls(value),
    timeoutSeconds: body.timeout_seconds,
    queueSeconds: body.queue_seconds,
    jobTimeoutSeconds: body.job_timeout_seconds,
    subset: body.subset,
    batch: batch && { sizes: batch.sizes, waitSeconds: batch.wait_seconds, maxErrors: batch.max_errors },
    stream: body.stream,
  };
}

const check = operation(
  {
    name: "POST /v1/check",
    id: "checkJob",
    summary:
      "Refuses a job whose target, batch or rights are wrong, as publishing would. Nothing is published.",
    body: JOB,
    reply: v.object({}),
  },
  ({ body }, { client, body: { value } }) =>
    client.ask(checkCall, { job: onTheWire(jobRequestOf(body, value)) }, 60_000),
);

const functions = operation(
  {
    name: "GET /v1/functions",
    id: "listFunctions",
    summary: "The built-in functions that the user's rules name, with their help.",
    reply: functionListSchema,
  },
  async (_, { client }) => {
    const listed = await client.ask(listPermittedFunctions, {}, 60_000);
    return { functions: listed.map(({ takesTest, ...rest }) => ({ ...rest, takes_test: takesTest })) };
  },
);

const publish = operation(
  {
    name: "POST /v1/jobs",
    id: "publishJob",
    summary: "Publishes a job, and answers without waiting for it.",
    headers: {
      "idempotency-key": v.optional(
        about(
          "For 24 hours, the same request under this key gives the same job, and runs nothing again.",
          idempotencyKeyField,
        ),
      ),
    },
    body: JOB,
    reply: publicationSchema,
  },
  async ({ body, headers }, { client, body: { value } }) => {
    const request = { ...jobRequestOf(body, value), idempotencyKey: headers["idempotency-key"] };
    const { job, undecided, isRepeat = false } = await client.publish(request);
    if (job) return { jid: job.jid, repeated: isRepeat, undecided };
    throw new RequestError(
      "bad_target",
      "No minions matched the target, so nothing was published. /v1/preview says why.",
    );
  },
);

const cancelOperation = operation(
  {
    name: "POST /v1/jobs/:jid/cancel",
    id: "cancelJob",
    summary: "Skips every minion that hasn't been sent the job.",
    path: JOB_PATH,
    body: { kill: flag("Also ends the job where it runs.") },
    reply: cancellationSchema,
  },
  async ({ path, body }, { client }) => {
    const { value } = await runRunner(cancel, { kwargs: dict({ ...path, ...body }) }, client);
    return validate(cancellationSchema, toPlain(value));
  },
);

const retryPreview = operation(
  {
    name: "GET /v1/jobs/:jid/retry",
    id: "previewRetry",
    summary:
      "What a retry would go by: the job's accepted minions by outcome, with earlier retries counted in.",
    path: JOB_PATH,
    reply: retryPreviewSchema,
  },
  ({ path }, { client }) => client.ask(previewRetry, path, HISTORY_WAIT_MS),
);

const retryOperation = operation(
  {
    name: "POST /v1/jobs/:jid/retry",
    id: "retryJob",
    summary: "Publishes a job again, to the minions that provably never ran it or an earlier retry.",
    path: JOB_PATH,
    body: {
      failed: flag("Adds those where it failed."),
      killed: flag("Adds those where it was killed."),
      lost: flag("Adds those where it was lost."),
      stream: flag("Streams its output, if the first job did."),
      timeout_seconds,
    },
    reply: retrySchema,
  },
  async ({ path, body: { timeout_seconds: timeoutSeconds, stream, ...also } }, { client }) => {
    const { value, leftOut } = await runRunner(retry, { kwargs: dict({ ...path, ...also }) }, client, {
      timeoutSeconds,
      ...(stream && { beforeStreaming: async () => undefined }),
    });
    return { ...validate(v.omit(retrySchema, ["left_out"]), toPlain(value)), left_out: leftOut };
  },
);

export const ORDER_OPERATIONS = [
  preview,
  check,
  functions,
  publish,
  cancelOperation,
  retryPreview,
  retryOperation,
];
