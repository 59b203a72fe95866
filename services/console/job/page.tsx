import { useMemo, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import { progressSchema, reasonsSchema } from "../../../libs/replies/index.ts";
import { useRead } from "../api/cache.ts";
import { argumentsOf, functionsOf, targetOf, userOf, withClockTimes } from "../ui/format.ts";
import { Facts, Loaded, PageHead, Time } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { jobHref, useParams } from "../ui/url.ts";
import { Batches, Steps } from "./course.tsx";
import { Outputs, Selection } from "./groups.tsx";
import { HostPanel } from "./host-panel.tsx";
import { Orders } from "./orders.tsx";
import { hostsOf, type Progress } from "./progress.ts";
import { Roster } from "./roster.tsx";

const LIVE_MS = 400;
/** Each reading sends the whole roster, and makes the projection catch up in the midst of a burst. */
const LIVE_MS_PER_HOST = 0.2;
/** Only offline hosts are waited for, which may take days. */
const QUEUED_MS = 3000;
/** A late return can still correct `lost`. */
const LOST_MS = 10_000;
const SETTLED_MS = 60_000;

function readEveryMs({ closed, counts, roster }: Progress): number {
  if (closed) return counts.lost ? LOST_MS : SETTLED_MS;
  const hosts = roster.reduce((sum, { minions }) => sum + minions.length, 0);
  const isQueued = counts.queued && !counts.running && !counts.pending;
  return Math.max(isQueued ? QUEUED_MS : LIVE_MS, hosts * LIVE_MS_PER_HOST);
}

function Standing({ job: { closed, cancelled_by } }: { job: Progress }) {
  if (!closed)
    return <Mark status="running">{cancelled_by ? "Cancelled, and still running" : "In progress"}</Mark>;
  return <b>{cancelled_by ? `Cancelled by ${cancelled_by}` : "Finished"}</b>;
}

/** The jids in it lead to their jobs. */
function Cause({ text }: { text: string }) {
  return (
    <li>
      {text.split(/\b(\d{20})\b/).map((part, at) =>
        at % 2 === 1 ? (
          <Link key={at} href={jobHref(part)}>
            {part}
          </Link>
        ) : (
          part
        ),
      )}
    </li>
  );
}

function JobView({ job }: { job: Progress }) {
  const { jid } = job;
  const hosts = useMemo(() => hostsOf(job.roster), [job.roster]);
  const { host } = useParams();
  const [news, setNews] = useState("");
  const reasons = useRead(reasonsSchema, `/jobs/${jid}/reasons`, { isFinal: true });
  const causes = reasons.data?.caused_by ?? [];
  const heading = (
    <code>
      {functionsOf(job)} <span class="quiet">{argumentsOf(job)}</span>
    </code>
  );
  return (
    <>
      <PageHead title={`${functionsOf(job)} ${jid}`} heading={heading}>
        <Orders job={job} onNews={setNews} />
      </PageHead>
      <Facts
        of={{
          Status: (
            <span role="status">
              <Standing job={job} />
            </span>
          ),
          Target: !job.is_orchestration && (
            <code title={reasons.data?.target ?? undefined}>{targetOf(job)}</code>
          ),
          User: userOf(job),
          "Published (UTC)": <Time at={job.published_at} />,
          Job: <code>{jid}</code>,
          Schedule: job.schedule,
          "Retry of": job.retry_of && <Link href={jobHref(job.retry_of)}>{job.retry_of}</Link>,
          "Caused by": causes.length > 0 && (
            <ul>
              {causes.map((text) => (
                <Cause key={text} text={withClockTimes(text)} />
              ))}
            </ul>
          ),
        }}
      />
      {news && (
        <p class="notice busy" role="status">
          {news}
        </p>
      )}
      <div class={host ? "columns with-panel" : "columns"}>
        <div class="stack">
          {job.is_orchestration ? <Steps job={job} run={hosts[0]} /> : <Roster job={job} hosts={hosts} />}
          {job.batch && <Batches batch={job.batch} />}
          {!job.is_orchestration && <Outputs job={job} />}
          {!job.is_orchestration && <Selection jid={jid} reasons={reasons} />}
        </div>
        {host && (
          <HostPanel
            key={host}
            job={job}
            host={host}
            outcome={hosts.find(({ id }) => id === host)?.outcome}
          />
        )}
      </div>
    </>
  );
}

export function JobPage({ jid }: { jid: string }) {
  const progress = useRead(progressSchema, `/jobs/${encodeURIComponent(jid)}/progress`, {
    everyMs: (job) => (job ? readEveryMs(job) : LIVE_MS),
  });
  return (
    <>
      {!progress.data && <PageHead title={`Job ${jid}`} />}
      <Loaded from={progress}>{(job) => <JobView job={job} />}</Loaded>
    </>
  );
}
