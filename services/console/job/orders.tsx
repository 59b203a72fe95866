import { useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { OUTCOMES, provablyNeverRan } from "../../../libs/protocol/outcome.ts";
import { cancellationSchema, retryPreviewSchema, retrySchema } from "../../../libs/replies/index.ts";
import { useOrder, useRead } from "../api/cache.ts";
import { isUnanswered, request } from "../api/request.ts";
import { useSession } from "../api/session.ts";
import { Confirm } from "../ui/confirm.tsx";
import { Check } from "../ui/fields.tsx";
import { figure, some } from "../ui/format.ts";
import { Loaded } from "../ui/layout.tsx";
import { jobHref } from "../ui/url.ts";
import type { Progress } from "./progress.ts";

interface Props {
  readonly job: Progress;
  /** With what to tell the user, if anything was done. */
  onClose(news?: string): void;
}

function Cancel({ job: { jid, counts }, onClose }: Props) {
  const [kill, setKill] = useState(false);
  const order = useOrder(() => request(cancellationSchema, `/jobs/${jid}/cancel`, { body: { kill } }));
  const confirm = (): void =>
    order.mutate(undefined, {
      onSuccess({ cancelled, ...hosts }) {
        const parts = [
          [hosts.skipped, "skipped"],
          [hosts.still_running, "left to finish"],
          [hosts.killing, "told to kill it"],
          [hosts.when_back, "to kill it once back online"],
          [hosts.out_of_reach, "out of reach, where it may go on"],
        ] as const;
        const told = parts.flatMap(([ids, what]) =>
          ids.length > 0 ? `${some(ids.length, "host")} ${what}` : [],
        );
        onClose(`${[cancelled ? "Cancelled" : "The job had ended", ...told].join("; ")}.`);
      },
    });
  return (
    <Confirm
      title="Cancel this job?"
      verb="Cancel the job"
      isDangerous
      order={order}
      onConfirm={confirm}
      onClose={() => onClose()}
    >
      <p>Hosts that haven't been sent the job will be skipped.</p>
      <Check checked={kill} onChange={setKill}>
        Also kill it where it is running ({some(counts.running ?? 0, "host")})
      </Check>
    </Confirm>
  );
}

const MAY_HAVE_RUN = { failed: "it failed", killed: "it was killed", lost: "it was lost" } as const;
const ON_REQUEST = ["failed", "killed", "lost"] as const;

const neverRan = (counts: Progress["counts"]): number =>
  OUTCOMES.filter(provablyNeverRan).reduce((sum, outcome) => sum + (counts[outcome] ?? 0), 0);

function Retry({ job, onClose }: Props) {
  const [, navigate] = useLocation();
  const [also, setAlso] = useState({ failed: true, killed: false, lost: false });
  // A count from when the dialog was last open must not show.
  const [openedAt] = useState(Date.now);
  const path = `/jobs/${job.jid}/retry`;
  const preview = useRead(retryPreviewSchema, path, { everyMs: 2000, isCostly: true, version: openedAt });
  const counts = preview.data?.counts ?? {};
  const offered = ON_REQUEST.filter((outcome) => counts[outcome]);
  const chosen = offered.filter((outcome) => also[outcome]);
  const count = chosen.reduce((sum, each) => sum + (counts[each] ?? 0), neverRan(counts));
  const body = { ...Object.fromEntries(chosen.map((outcome) => [outcome, true])), stream: job.streams };
  const order = useOrder(() => request(retrySchema, path, { body }));
  // A second retry would run again wherever the first has failed by then.
  const isInDoubt = isUnanswered(order.error) && !order.error?.message.includes("nothing was published");
  const confirm = (): void =>
    order.mutate(undefined, {
      onSuccess({ jid, left_out }) {
        const why = left_out.map(
          ({ reason, minions }) => ` ${some(minions.length, "host")} left out: ${reason}.`,
        );
        if (jid) navigate(jobHref(jid));
        else onClose(`No host was left to retry.${why.join("")}`);
      },
    });
  return (
    <Confirm
      title={preview.data ? `Retry on ${some(count, "host")}?` : "Retry"}
      verb="Retry the job"
      canConfirm={count > 0 && !isInDoubt}
      order={order}
      onConfirm={confirm}
      onClose={() => onClose()}
    >
      <Loaded from={preview}>
        {() =>
          neverRan(counts) > 0 && <p>It never ran on {some(neverRan(counts), "host")}, which will get it.</p>
        }
      </Loaded>
      {offered.map((outcome) => (
        <Check key={outcome} checked={also[outcome]} onChange={(on) => setAlso({ ...also, [outcome]: on })}>
          Include those where {MAY_HAVE_RUN[outcome]} ({figure(counts[outcome] ?? 0)}), which may have done
          some of it
        </Check>
      ))}
      <p class="quiet">A host that was retried before counts by how that went.</p>
      {isInDoubt && (
        <p class="notice silent">The retry may have begun. Look for it under Jobs before you ask again.</p>
      )}
    </Confirm>
  );
}

/** The buttons that the job's standing and the user's rules allow. */
export function Orders({ job, onNews }: { job: Progress; onNews(news: string): void }) {
  const { user, via, runners } = useSession();
  const [asking, setAsking] = useState<"cancel" | "retry">();
  const may = (runner: string): boolean => (job.user === user && job.via === via) || runners.includes(runner);
  const canRetry =
    !job.is_orchestration && (neverRan(job.counts) > 0 || ON_REQUEST.some((each) => job.counts[each]));
  function close(news?: string): void {
    setAsking(undefined);
    if (news) onNews(news);
  }
  return (
    <>
      {canRetry && may("jobs.retry") && (
        <button type="button" onClick={() => setAsking("retry")}>
          Retry…
        </button>
      )}
      {!job.closed && may("jobs.cancel") && (
        <button type="button" onClick={() => setAsking("cancel")}>
          Cancel…
        </button>
      )}
      {asking === "cancel" && <Cancel job={job} onClose={close} />}
      {asking === "retry" && <Retry job={job} onClose={close} />}
    </>
  );
}
