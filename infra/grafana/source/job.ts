import { board, numbers, rows, subject } from "./parts.ts";
import { NOTABLE_STATE, STATE_LABEL, STATE_STATUS, seconds, THE_JID } from "./shared-sql.ts";

export const jobBoard = () =>
  board({
    uid: "brine-job",
    title: "one job",
    variables: [
      subject(
        "jid",
        "Job",
        `
        select jid as __value, jid || ' ' || fun as __text from brine.jobs
        where $__timeFilter(published_at) order by published_at desc limit 500`,
      ),
    ],
    panels: [
      rows(
        {
          title: "Job",
          about: "Its arguments and returns are not shown: see brine-run jobs.list_job.",
          sql: `
        select jobs.published_at as published, jobs.fun, left(target, 1000) as target, target_type as type, "user",
          closed_at as closed, ${seconds("duration")} as seconds, cancelled_by as "cancelled by"
        from brine.jobs join brine.job_totals using (jid) where jid = ${THE_JID}`,
        },
        4,
      ),
      numbers({
        title: "Roster",
        about: "What became of the minions that the target selected.",
        sql: `
        select minions, succeeded, failed, killed, silent, pending + queued + running as "under way"
        from brine.job_totals where jid = ${THE_JID}`,
      }),
      rows(
        {
          title: "Minions",
          about: "At most 10,000: those that did not succeed, then the slowest.",
          sql: `
        select minion, outcome, reason, retcode, started_at as started,
          ${seconds("finished_at - started_at")} as seconds
        from brine.outcomes where jid = ${THE_JID}
        order by outcome = 'succeeded', seconds desc nulls last, minion limit 10000`,
        },
        12,
      ),
      rows({
        title: "States that changed or failed",
        about: "At most 1,000, failures first.",
        width: 16,
        sql: `
        select minion, sls, ${STATE_LABEL}, fun, ${STATE_STATUS}, duration_ms as ms
        from brine.state_results where jid = ${THE_JID} and ${NOTABLE_STATE}
        order by result, minion, position limit 1000`,
      }),
      rows({
        title: "Undecided minions",
        about: "Left off the roster, because the target needed facts that were missing. At most 1,000.",
        width: 8,
        sql: `select minion, reason from brine.undecided where jid = ${THE_JID} order by minion limit 1000`,
      }),
    ],
  });
