import { OUTCOMES } from "../../../libs/protocol/index.ts";
import { bars, board, lines, numbers, OUTCOME_COLORS, rows, variable } from "./parts.ts";
import { SILENT, seconds } from "./shared-sql.ts";

/** "All" is one mark rather than every name, which also lets the planner drop the test. */
const ALL = "'*'";
const JOBS = `$__timeFilter(published_at) and (${ALL} in ($fun) or fun in ($fun))`;
const RUNS = `$__timeFilter(published_at) and (${ALL} in ($fun) or jid in (
          select jid from brine.jobs where $__timeFilter(published_at) and fun in ($fun)))`;

export const jobsBoard = () =>
  board({
    uid: "brine-jobs",
    title: "jobs",
    variables: [
      variable(
        "fun",
        "Function",
        // Grafana would take a dollar sign in a chosen name for a macro. No function that exists has one.
        `
        select distinct fun from brine.jobs where $__timeFilter(published_at) and strpos(fun, chr(36)) = 0
        order by fun limit 1000`,
      )
        .multi(true)
        .includeAll(true)
        .allValue(ALL)
        .current({ text: "All", value: "$__all" }),
    ],
    panels: [
      numbers({
        title: "Totals",
        about: "Jobs in the time range, and the outcomes of their minions.",
        sql: `
        select count(*) as jobs, coalesce(sum(succeeded), 0) as succeeded,
          coalesce(sum(failed + killed), 0) as "failed or killed", coalesce(sum(silent), 0) as silent,
          coalesce(sum(pending + queued + running), 0) as "under way"
        from brine.job_totals where ${JOBS}`,
      }),
      bars({
        title: "Job rate",
        about: "Jobs published in each interval, by function.",
        width: 12,
        sql: `
        select $__timeGroupAlias(published_at, $__interval), fun as metric, count(*) as jobs
        from brine.jobs where ${JOBS}
        group by 1, 2 order by 1, 2`,
      }),
      bars(
        {
          title: "Outcomes",
          about: "One for each minion of each job, at the time when the job was published.",
          width: 12,
          sql: `
        select $__timeGroupAlias(published_at, $__interval),
          ${OUTCOMES.map((outcome) => `sum(${outcome}) as ${outcome}`).join(",\n          ")}
        from brine.job_totals where ${JOBS}
        group by 1 order by 1`,
        },
        OUTCOME_COLORS,
      ),
      lines({
        title: "Latency",
        about: "From sending a job to a minion until its return.",
        sql: `
        select time, cuts[1] as p50, cuts[2] as p95, cuts[3] as p99
        from (
          select $__timeGroupAlias(published_at, $__interval),
            percentile_cont(array[0.5, 0.95, 0.99])
              within group (order by date_part('epoch', finished_at - released_at)) as cuts
          from brine.outcomes where retcode is not null and ${RUNS}
          group by 1
        ) as intervals order by time`,
      })
        .unit("s")
        .maxDataPoints(240),
      rows({
        title: "Who keeps not returning",
        about: "The 100 most frequent silences, each with its latest job and evidence.",
        sql: `
        select * from (
          select distinct on (minion, outcome) minion, outcome,
            count(*) over (partition by minion, outcome) as times, published_at as latest, jid, reason
          from brine.outcomes where outcome in ${SILENT} and ${RUNS}
          order by minion, outcome, published_at desc
        ) as silences order by times desc, minion, outcome limit 100`,
      }),
      rows(
        {
          title: "Recent jobs",
          about: "The latest 200 in the time range.",
          sql: `
        select published_at as published, jid, fun, job.*, minions, succeeded, failed + killed as failed, silent,
          pending + queued + running as "under way", ${seconds("duration")} as seconds
        from (select * from brine.job_totals where ${JOBS} order by published_at desc limit 200) as totals,
          lateral (select left(target, 200) as target, "user" from brine.jobs where jid = totals.jid limit 1) as job
        order by published_at desc`,
        },
        12,
      ),
    ],
  });
