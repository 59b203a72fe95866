import { bars, board, OUTCOME_COLORS, rows, subject, timeline } from "./parts.ts";
import {
  NOTABLE_STATE,
  presenceTimeline,
  STATE_LABEL,
  STATE_STATUS,
  seconds,
  THE_MINION,
} from "./shared-sql.ts";

const ITS_ROWS = `minion = ${THE_MINION} and $__timeFilter(published_at)`;

export const minionBoard = () =>
  board({
    uid: "brine-minion",
    title: "one minion",
    variables: [subject("minion", "Minion", "select minion from brine.minions order by minion")],
    panels: [
      rows(
        {
          title: "Minion",
          about: "As it is now. Empty once its key is deleted.",
          sql: `
        select connected, since, reason, address, grains ->> 'os' as os, grains ->> 'osrelease' as release,
          grains ->> 'kernelrelease' as kernel
        from brine.minions where minion = ${THE_MINION}`,
        },
        4,
      ),
      timeline(
        {
          title: "Presence",
          about: "When it was connected.",
          sql: presenceTimeline(`select ${THE_MINION} as minion`),
        },
        4,
      ),
      bars(
        {
          title: "Outcomes",
          about: "Of the jobs that had it on their roster.",
          width: 14,
          sql: `
        select $__timeGroupAlias(published_at, $__interval), outcome as metric, count(*) as jobs
        from brine.outcomes where ${ITS_ROWS}
        group by 1, 2 order by 1, 2`,
        },
        OUTCOME_COLORS,
      ),
      rows(
        {
          title: "Disconnects",
          about: "The latest 200 in the time range.",
          width: 10,
          sql: `
        select disconnected_at as disconnected, reason, connected_at as "connected since", address
        from brine.presence where minion = ${THE_MINION} and $__timeFilter(disconnected_at)
        order by disconnected_at desc limit 200`,
        },
        8,
      ),
      rows({
        title: "Jobs",
        about: "The latest 200 in the time range.",
        sql: `
        select published_at as published, jid, (select fun from brine.jobs where jid = run.jid), outcome, reason,
          retcode, ${seconds("finished_at - started_at")} as seconds
        from brine.outcomes as run where ${ITS_ROWS}
        order by published_at desc limit 200`,
      }),
      rows({
        title: "States that changed or failed",
        about: "The latest 200 in the time range.",
        sql: `
        select published_at as published, jid, sls, ${STATE_LABEL}, fun, ${STATE_STATUS}
        from brine.state_results where ${ITS_ROWS} and ${NOTABLE_STATE}
        order by published_at desc, position limit 200`,
      }),
    ],
  });
