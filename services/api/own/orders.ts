import * as v from "valibot";
import {
  countField,
  idempotencyKeyField,
  jidField,
  namesField,
  RequestError,
  resolveTarget,
  secondsField,
  validate,
} from "../../../libs/protocol/index.ts";
import { type Dict, dict, toPlain, type Value } from "../../../libs/python/index.ts";
import { runRunner } from "../../../libs/runners/index.ts";
import { cancel } from "../../../libs/runners/jobs/control.ts";
import { reasonedGroups } from "../../../libs/runners/jobs/reasoning.ts";
import { retry } from "../../../libs/runners/jobs/retry.ts";
import { operation, strict } from "./operation.ts";
import { about, groupsSchema, JOB_PATH, TARGET, targetOf } from "./shapes.ts";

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
      groups: v.array(
        v.object({
          selected: about("Null when the facts to decide it are missing.", v.nullable(v.boolean())),
          reason: v.string(),
          minions: namesField,
          terms: about("Each term's result, as lines of text.", namesField),
        }),
      ),
    }),
  },
  async ({ body }, { client }) => {
    const { matched, unknown, selection } = await client.ask(
      resolveTarget,
      { target: targetOf(body) },
      60_000,
    );
    const groups = reasonedGroups(selection).map(({ verdict = null, reason, minions, lines }) => {
      return { selected: verdict, reason, minions: [...minions], terms: [...lines] };
    });
    return { target: selection.expanded, minions: matched, unknown, groups };
  },
);

const callSchema = strict({
  fun: v.pipe(v.string(), v.nonEmpty()),
  args: v.optional(v.array(v.unknown())),
  kwargs: v.optional(v.record(v.string(), v.unknown())),
});

/** The schema has passed a plain copy, which has lost whole floats, large integers and the order of keys. */
function exactCalls(body: Value) {
  return ((body as Dict).get("calls") as Dict[]).map((call) => ({
    fun: call.get("fun") as string,
    args: call.get("args") as Value[] | undefined,
    kwargs: call.get("kwargs") as Dict | undefined,
  }));
}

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
    body: {
      ...TARGET,
      calls: about("Several make a compound command.", v.pipe(v.array(callSchema), v.minLength(1))),
      timeout_seconds,
      queue_seconds: v.optional(about("How long the job waits for a minion that is offline.", secondsField)),
      job_timeout_seconds: v.optional(about("The job is killed where it runs longer.", positiveSeconds)),
      subset: v.optional(about("Runs on only this many of the minions.", v.pipe(countField, v.minValue(1)))),
      batch: v.optional(
        strict({
          sizes: about("A count, a percentage, or a ramp such as 1,10%,50%.", v.string()),
          wait_seconds: v.optional(secondsField),
          max_errors: v.optional(about("The rest are skipped once so many have erred.", countField)),
        }),
      ),
    },
    reply: v.object({
      jid: jidField,
      repeated: about("The key named this job already.", v.boolean()),
      undecided: about("Left off the roster, since the target needs facts that they lack.", groupsSchema),
    }),
  },
  async ({ body, headers }, { client, body: { value } }) => {
    const { batch } = body;
    const {
      job,
      undecided,
      isRepeat = false,
    } = await client.publish({
      target: targetOf(body),
      calls: exactCalls(value),
      timeoutSeconds: body.timeout_seconds,
      queueSeconds: body.queue_seconds,
      jobTimeoutSeconds: body.job_timeout_seconds,
      subset: body.subset,
      batch: batch && { sizes: batch.sizes, waitSeconds: batch.wait_seconds, maxErrors: batch.max_errors },
      idempotencyKey: headers["idempotency-key"],
    });
    if (job) return { jid: job.jid, repeated: isRepeat, undecided };
    throw new RequestError(
      "bad_target",
      "No minions matched the target, so nothing was published. /v1/preview says why.",
    );
  },
);

const cancellationSchema = v.object({
  cancelled: about("False when the job was closed already.", v.boolean()),
  skipped: about("They will never be sent the job.", namesField),
  still_running: v.optional(about("Without kill: it goes on there.", namesField), []),
  killing: v.optional(namesField, []),
  when_back: v.optional(about("They are offline, and get the kill when they are back.", namesField), []),
  out_of_reach: v.optional(about("It can't be killed there, and may go on.", namesField), []),
});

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

const retrySchema = v.object({
  jid: v.optional(about("The new job; null when no minion was left to retry.", v.nullable(jidField)), null),
  minions: v.optional(namesField, []),
});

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
      timeout_seconds,
    },
    reply: v.object({ ...retrySchema.entries, left_out: groupsSchema }),
  },
  async ({ path, body: { timeout_seconds: timeoutSeconds, ...also } }, { client }) => {
    const { value, leftOut } = await runRunner(retry, { kwargs: dict({ ...path, ...also }) }, client, {
      timeoutSeconds,
    });
    return { ...validate(retrySchema, toPlain(value)), left_out: leftOut };
  },
);

export const ORDER_OPERATIONS = [preview, publish, cancelOperation, retryOperation];
