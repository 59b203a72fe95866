import { useMemo, useState } from "preact/hooks";
import * as v from "valibot";
import { useLocation } from "wouter-preact";
import { printable } from "../../../libs/output/printable.ts";
import { functionListSchema, publicationSchema, surveySchema } from "../../../libs/replies/index.ts";
import { useOrder, useRead } from "../api/cache.ts";
import { ApiError, isUnanswered, request } from "../api/request.ts";
import { Confirm } from "../ui/confirm.tsx";
import { Check, TargetFields, TextField, targetIn } from "../ui/fields.tsx";
import { figure, some } from "../ui/format.ts";
import { Facts, PageHead, Problem } from "../ui/layout.tsx";
import { jobHref, type Params, setParams, useParams, useSettledParams } from "../ui/url.ts";
import { FunctionField } from "./function-field.tsx";
import { Preview, type Survey, sizeOf } from "./preview.tsx";

const numberIn = (text: string | undefined): number | undefined => (text ? Number(text) : undefined);

function jobIn(params: Params, kwargs?: object) {
  const { fun = "", args: line = "", batch, wait, errors, timeout, queue, silent } = params;
  return {
    ...targetIn(params),
    calls: [{ fun: fun.trim(), line, kwargs }],
    timeout_seconds: numberIn(timeout),
    queue_seconds: numberIn(queue),
    stream: !silent && fun.trim().startsWith("cmd."),
    batch: batch
      ? { sizes: batch.trim(), wait_seconds: numberIn(wait), max_errors: numberIn(errors) }
      : undefined,
  };
}

/** A job that the master would accept, with its hosts as of now. */
interface Plan {
  readonly params: Params;
  /** Absent where the user may run a job on this target, but not preview it. */
  readonly survey: Survey | undefined;
}

async function plan(params: Params): Promise<Plan> {
  if (!params.target?.trim()) throw new Error("Name a target. For every host, use *.");
  await request(v.unknown(), "/check", { body: jobIn(params) });
  const survey = await request(surveySchema, "/fleet", { query: targetIn(params) }).catch(
    (error: unknown) => {
      if (error instanceof ApiError && error.status === 403) return undefined;
      throw error;
    },
  );
  if (survey && sizeOf(survey) === 0)
    throw new Error("No host matches the target, so there is nothing to run.");
  return { params, survey };
}

const hostsIn = ({ survey }: Plan): string =>
  survey ? some(sizeOf(survey), "host") : "every host that matches";

const rosterOf = ({ survey }: Plan): string =>
  JSON.stringify(survey && [...survey.connected, ...survey.offline.map(({ minion }) => minion)].sort());

const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Publishes a job and opens its page. Under one key, the master runs nothing twice. */
function usePublish() {
  const [, navigate] = useLocation();
  return async (job: object, key: string): Promise<void> => {
    const options = { body: job, headers: { "Idempotency-Key": key } };
    navigate(jobHref((await request(publicationSchema, "/jobs", options)).jid));
  };
}

function Confirmation({ first, jobKey, onClose }: { first: Plan; jobKey: string; onClose(): void }) {
  const publish = usePublish();
  const [planned, setPlanned] = useState(first);
  // The fleet may have changed while the question stood.
  const publisher = useOrder(async () => {
    const now = await plan(planned.params);
    if (rosterOf(now) === rosterOf(planned)) return publish(jobIn(planned.params), jobKey);
    setPlanned(now);
    throw new Error(`The target now selects other hosts. Confirm again to run it on ${hostsIn(now)}.`);
  });
  const { fun, args = "", target, type, batch, errors, queue } = planned.params;
  const { offline = [], undecided = [] } = planned.survey ?? {};
  const undecidedCount = undecided.flatMap(({ minions }) => minions).length;
  return (
    <Confirm
      title={`Run ${fun} on ${hostsIn(planned)}?`}
      verb={`Run on ${hostsIn(planned)}`}
      order={publisher}
      onConfirm={() => publisher.mutate()}
      onClose={onClose}
    >
      <pre>{printable(`${fun} ${args}`)}</pre>
      <Facts
        of={{
          Target: <code>{target}</code>,
          "Target type": type,
          Batches: batch ?? "All at once",
          "Error budget": batch && (errors ?? "None"),
          Offline:
            offline.length > 0 &&
            `${figure(offline.length)}, ${Number(queue) > 0 ? "waited for" : "not waited for"}`,
          Undecided: undecidedCount > 0 && `${figure(undecidedCount)}, left out`,
        }}
      />
      {isUnanswered(publisher.error) && (
        <p class="notice silent">
          The job may have begun. Confirming again opens it, and runs nothing twice.
        </p>
      )}
    </Confirm>
  );
}

export function RunPage() {
  const params = useParams();
  const fun = params.fun?.trim() ?? "";
  const catalog = useRead(functionListSchema, "/functions");
  const functions = catalog.data?.functions ?? [];
  const help = functions.find(({ name }) => name === fun);
  const target = targetIn(useSettledParams());
  const hasTarget = target.target !== "";
  const survey = useRead(surveySchema, "/fleet", {
    query: target,
    everyMs: 3000,
    isCostly: true,
    enabled: hasTarget,
  });
  const review = useOrder(plan);
  const publish = usePublish();
  // It lasts until the form changes, since the answer to a confirmation may be lost.
  const jobKey = useMemo(newKey, [params]);
  const trial = useOrder(async (given: Params) => {
    const planned = await plan(given);
    // Any other function would really run.
    const { functions } = await request(functionListSchema, "/functions");
    if (!functions.some(({ name, takes_test }) => name === fun && takes_test)) return planned;
    return void (await publish(jobIn(given, { test: true }), newKey()));
  });
  const isBusy = review.isPending || trial.isPending;

  function onSubmit(event: SubmitEvent): void {
    event.preventDefault();
    if (isBusy) return;
    const [chosen, other] = event.submitter?.id === "dry-run" ? [trial, review] : [review, trial];
    other.reset();
    chosen.mutate(params);
  }

  return (
    <>
      <PageHead title="Run" />
      <div class="columns run">
        <form class="card card-body" onSubmit={onSubmit}>
          <div class="fields">
            <TargetFields required />
          </div>
          {survey.data && (
            <p class="narrow-only quiet">It selects {some(sizeOf(survey.data), "host")}, listed below.</p>
          )}
          <div class="fields">
            <FunctionField functions={functions} />
          </div>
          <Problem error={catalog.error} />
          {help && (
            <div class="help">
              <p>{help.doc}</p>
              <code>{help.usage}</code>
            </div>
          )}
          <div class="fields">
            <TextField name="args" label="Arguments" hint="As in a shell: 'uptime -p' cwd=/tmp" isWide />
          </div>
          {fun.startsWith("cmd.") && (
            <Check checked={!params.silent} onChange={(on) => setParams({ silent: on ? "" : "1" })}>
              Show the output as it comes
            </Check>
          )}
          <fieldset class="fields">
            <legend>Rollout</legend>
            <TextField name="batch" label="Batches" placeholder="All at once" hint="5, 10% or 1,10%,50%" />
            <TextField
              name="errors"
              label="Error budget"
              placeholder="None"
              hint="Stops at this many errors"
              number={{ min: 1 }}
              disabled={!params.batch}
            />
            <TextField
              name="wait"
              label="Pause"
              placeholder="0"
              hint="Seconds between batches"
              number={{ min: 0, step: "any" }}
              disabled={!params.batch}
            />
          </fieldset>
          <fieldset class="fields">
            <legend>Patience</legend>
            <TextField
              name="timeout"
              label="Start within"
              placeholder="Default"
              hint="Seconds for a host to start"
              number={{ min: 1, step: "any" }}
            />
            <TextField
              name="queue"
              label="Wait for offline hosts"
              placeholder="0"
              hint="Seconds"
              number={{ min: 0, step: "any" }}
            />
          </fieldset>
          <Problem error={review.error ?? trial.error} />
          {trial.data?.params === params && (
            <p class="notice good" role="status">
              The master would accept this job, for {hostsIn(trial.data)}. Nothing ran, since {fun} has no
              test mode.
            </p>
          )}
          <div class="actions">
            <button type="submit" class="primary" aria-disabled={isBusy}>
              Run…
            </button>
            <button type="submit" id="dry-run" aria-disabled={isBusy}>
              Dry run
            </button>
          </div>
        </form>
        <Preview survey={survey} hasTarget={hasTarget} />
      </div>
      {review.data && <Confirmation first={review.data} jobKey={jobKey} onClose={review.reset} />}
    </>
  );
}
