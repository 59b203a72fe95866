import { useEffect, useRef } from "preact/hooks";
import type * as v from "valibot";
import { Link } from "wouter-preact";
import { hasReturned, isOpen, type Outcome } from "../../../libs/protocol/outcome.ts";
import { explanationSchema, presenceSchema } from "../../../libs/replies/index.ts";
import { useRead } from "../api/cache.ts";
import { duration, withClockTimes } from "../ui/format.ts";
import { Loaded } from "../ui/layout.tsx";
import { Mark, toneOf } from "../ui/marks.tsx";
import { type Moment, momentsOf, PresenceStrip, Timeline } from "../ui/presence.tsx";
import { hostHref, setParams } from "../ui/url.ts";
import { GRID_ID } from "./grid.tsx";
import { type Progress, runPath } from "./progress.ts";
import { Returned, Streamed } from "./returned.tsx";

type Explanation = v.InferOutput<typeof explanationSchema>;
type Run = NonNullable<Explanation["run"]>;

/** How much of the host's presence is shown before and after its run. */
const MARGIN_MS = 300_000;

interface Props {
  readonly job: Progress;
  readonly host: string;
  /** Absent off the roster. */
  readonly outcome: Outcome | undefined;
}

function Evidence({
  job,
  host,
  run,
  timeline,
}: Omit<Props, "outcome"> & Pick<Explanation, "timeline"> & { run: Run }) {
  const published = Date.parse(job.published_at ?? "");
  const from = new Date(published - MARGIN_MS).toISOString();
  const to = isOpen(run.outcome) ? undefined : (Date.parse(run.finished_at ?? "") || published) + MARGIN_MS;
  const { data } = useRead(presenceSchema, `/minions/${encodeURIComponent(host)}/presence`, {
    query: { from, to: to === undefined ? undefined : new Date(to).toISOString() },
    everyMs: (to === undefined || to > Date.now()) && 5000,
    enabled: !job.is_orchestration,
  });
  const changes = momentsOf(data?.stretches ?? []);
  // The last change before the period says how the host stood when it began.
  const earlier = Math.max(
    changes.findLastIndex(({ at }) => at < from),
    0,
  );
  const ofJob = timeline.flatMap(({ at, what }): Moment | [] => {
    // The reason for the outcome is at the top of the panel.
    if (at && what.split(":")[0] === run.outcome) return { at, what: "", status: run.outcome };
    return at ? { at, what: withClockTimes(what) } : [];
  });
  const moments = [...changes.slice(earlier), ...ofJob].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return (
    <>
      <h3>Timeline (UTC)</h3>
      {data && (
        <PresenceStrip
          stretches={data.stretches}
          from={published - MARGIN_MS}
          to={Math.min(to ?? Date.now(), Math.max(Date.now(), published))}
          pin={published}
        />
      )}
      <Timeline moments={moments} />
      {data && <Link href={hostHref(host)}>This host's page</Link>}
    </>
  );
}

function Summary({ run: { outcome, reason, retcode, started_at, finished_at } }: { run: Run }) {
  if (!hasReturned(outcome)) return reason ? <p class={`notice ${toneOf(outcome)}`}>{reason}</p> : null;
  const took =
    started_at && finished_at && `took ${duration(Date.parse(finished_at) - Date.parse(started_at))}`;
  return <p class="quiet">{[reason ?? `retcode ${retcode}`, took].filter(Boolean).join(" · ")}</p>;
}

function close(): void {
  setParams({ host: "" }, true);
  // On a narrow screen the grid is hidden until the panel has gone.
  requestAnimationFrame(() => document.getElementById(GRID_ID)?.focus());
}

export function HostPanel({ job, host, outcome }: Props) {
  const { jid } = job;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  const explained = useRead(explanationSchema, runPath(jid, host), {
    query: { returns: "false" },
    everyMs: outcome !== undefined && isOpen(outcome) && 2000,
    version: outcome,
  });
  return (
    <section
      class="card panel"
      aria-labelledby="open-host"
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <div class="card-head">
        <h2 id="open-host" ref={heading} tabIndex={-1}>
          <code>{host}</code>
        </h2>
        {outcome ? <Mark status={outcome} /> : <span class="quiet">Off the roster</span>}
        <button type="button" class="end" onClick={close}>
          Close
        </button>
      </div>
      <div class="card-body">
        {explained.data?.run && <Summary run={explained.data.run} />}
        {outcome && hasReturned(outcome) && <Returned jid={jid} host={host} />}
        {job.streams && (outcome === "running" || outcome === "lost") && (
          <Streamed jid={jid} host={host} isLive={outcome === "running"} />
        )}
        <Loaded from={explained}>
          {({ run, why, terms, timeline }) => (
            <>
              {run && <Evidence {...{ job, host, run, timeline }} />}
              {!job.is_orchestration && (
                <>
                  <h3>Why it is {run ? "on" : "off"} the roster</h3>
                  <p class="prose">{why}</p>
                  {terms.length > 1 && <pre>{terms.join("\n")}</pre>}
                </>
              )}
            </>
          )}
        </Loaded>
      </div>
    </section>
  );
}
