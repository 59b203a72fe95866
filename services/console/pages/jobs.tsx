import { Link } from "wouter-preact";
import { isOpen, OUTCOMES } from "../../../libs/protocol/outcome.ts";
import { jobListSchema } from "../../../libs/replies/index.ts";
import { useRead } from "../api/cache.ts";
import type { Query } from "../api/request.ts";
import { Filters, PeriodFields, periodIn, SelectField, TextField } from "../ui/fields.tsx";
import { argumentsOf, functionsOf, type Job, targetOf, userOf } from "../ui/format.ts";
import { Blank, Loaded, PageHead, Time } from "../ui/layout.tsx";
import { CountList, Mark, wordOf } from "../ui/marks.tsx";
import { OlderPager, Table } from "../ui/table.tsx";
import { jobHref, useSettledParams } from "../ui/url.ts";

const ENDINGS = OUTCOMES.filter((outcome) => !isOpen(outcome));
const SETS = new Map([
  ["open", OUTCOMES.filter(isOpen)],
  ["trouble", ENDINGS.filter((outcome) => outcome !== "succeeded")],
]);
const CHOICES = {
  "": "Any outcome",
  open: "In progress",
  trouble: "Any but success",
  ...Object.fromEntries(ENDINGS.map((outcome) => [outcome, wordOf(outcome)])),
};

interface Props {
  readonly query: Query;
  /** Each job opens at this host. */
  readonly host?: string;
  readonly whenEmpty: string;
}

export function JobList({ query, host, whenEmpty }: Props) {
  const list = useRead(jobListSchema, "/jobs", {
    query: { ...query, limit: "50" },
    everyMs: 2000,
    isCostly: true,
  });
  const columns = [
    {
      label: "Job",
      class: "lead",
      cell: (job: Job) => (
        <Link href={jobHref(job.jid, host)} class="clipped">
          <code>
            <b>{functionsOf(job)}</b> <span class="quiet">{argumentsOf(job)}</span>
          </code>
        </Link>
      ),
    },
    {
      label: "Target",
      cell: (job: Job) => targetOf(job) && <code class="clipped short">{targetOf(job)}</code>,
    },
    {
      label: "Status",
      class: "tight",
      cell: (job: Job) =>
        job.closed ? (
          <span class="quiet">{job.cancelled_by ? "Cancelled" : "Finished"}</span>
        ) : (
          <Mark status="running">In progress</Mark>
        ),
    },
    { label: "Hosts", cell: (job: Job) => <CountList counts={job.counts} /> },
    { label: "User", cell: (job: Job) => <span class="clipped short">{userOf(job)}</span> },
    { label: "Time (UTC)", class: "tight", cell: (job: Job) => <Time at={job.published_at} /> },
  ];
  return (
    <Loaded from={list}>
      {({ jobs, next }) => (
        <>
          {jobs.length === 0 ? (
            <Blank title="No jobs">{whenEmpty}</Blank>
          ) : (
            <Table label="Jobs" columns={columns} rows={jobs} keyOf={({ jid }) => jid} />
          )}
          <OlderPager next={next} />
        </>
      )}
    </Loaded>
  );
}

export function JobsPage() {
  const params = useSettledParams();
  const { fun, user, minion, outcome = "", before } = params;
  const query = { fun, user, minion, outcome: SETS.get(outcome) ?? outcome, before, ...periodIn(params) };
  const isFiltered = Object.values(query).some(Boolean);
  return (
    <>
      <PageHead title="Jobs">
        <Link href="/run" class="button primary">
          Run a job
        </Link>
      </PageHead>
      <Filters>
        <TextField name="fun" label="Function" placeholder="state.*" />
        <TextField name="minion" label="Host" placeholder="web*" />
        <TextField name="user" label="User" />
        <SelectField name="outcome" label="Outcome" choices={CHOICES} />
        <PeriodFields />
      </Filters>
      <div class="card">
        <JobList
          query={query}
          whenEmpty={
            isFiltered
              ? "None passes these filters. A name must match whole, or as a glob."
              : "Jobs appear here as they are published."
          }
        />
      </div>
    </>
  );
}
