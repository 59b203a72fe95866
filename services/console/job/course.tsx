import { Link } from "wouter-preact";
import { duration, figure, some } from "../ui/format.ts";
import { Blank, Card } from "../ui/layout.tsx";
import { CountBar, CountList, Mark } from "../ui/marks.tsx";
import { jobHref } from "../ui/url.ts";
import type { Host, Progress } from "./progress.ts";

/** How a job goes from start to end: a rollout's batches, or an orchestration's steps. */

export function Batches({ batch }: { batch: NonNullable<Progress["batch"]> }) {
  const { stages, wait_seconds, max_errors, errors } = batch;
  const notes = [
    wait_seconds > 0 && `Waits ${duration(wait_seconds * 1000)}`,
    max_errors === null
      ? "No error budget"
      : `Error budget${errors >= max_errors ? " spent" : ""}: ${figure(errors)} of ${figure(max_errors)}`,
  ];
  return (
    <Card title="Batches" aside={<span class="quiet">{notes.filter(Boolean).join(" · ")}</span>}>
      {stages.length === 0 ? (
        <Blank title="No host had a turn" />
      ) : (
        <ol class="stages">
          {stages.map(({ size, minions, counts }, at) => (
            <li key={at}>
              <div>
                <b>Stage {at + 1}</b>{" "}
                <span class="quiet">
                  {some(minions, "host")}
                  {minions > size && `, ${figure(size)} at a time`}
                </span>
              </div>
              <CountBar counts={counts} />
              <CountList counts={counts} />
            </li>
          ))}
        </ol>
      )}
    </Card>
  );
}

/** `run` is the master's, which is an orchestration's only one. */
export function Steps({ job: { jid, steps }, run }: { job: Progress; run: Host | undefined }) {
  const result = run && (
    <span class="marks">
      <Mark status={run.outcome} />
      <Link href={jobHref(jid, run.id)}>Details</Link>
    </span>
  );
  return (
    <Card title="Steps" aside={result}>
      {steps.length === 0 ? (
        <Blank title="No step has begun" />
      ) : (
        <ol class="rows">
          {steps.map(({ id, fun, outcome, began_at, ended_at, comment, jids }, at) => (
            <li key={at}>
              <div class="row-head">
                <Mark status={outcome === "would_act" ? "would_change" : outcome} />
                <b>{id}</b>
                <code class="quiet">{fun}</code>
                {began_at && ended_at && (
                  <span class="quiet end">{duration(Date.parse(ended_at) - Date.parse(began_at))}</span>
                )}
              </div>
              {comment && <p class="prose">{comment}</p>}
              {jids.map((jid) => (
                <Link key={jid} href={jobHref(jid)}>
                  Job {jid}
                </Link>
              ))}
            </li>
          ))}
        </ol>
      )}
    </Card>
  );
}
