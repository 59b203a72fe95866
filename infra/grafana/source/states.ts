import { board, rows, stateBars } from "./parts.ts";
import { STATE_LABEL } from "./shared-sql.ts";

function mostOften(condition: string): string {
  return `
        select sls, ${STATE_LABEL}, fun, count(distinct minion) as minions, count(*) as times,
          max(published_at) as latest, (array_agg(jid order by published_at desc))[1] as jid
        from brine.state_results where $__timeFilter(published_at) and ${condition}
        group by sls, label, fun order by times desc, sls, state limit 100`;
}

const HIDDEN = "A state whose id is also its command is shown as (hidden).";

export const statesBoard = () =>
  board({
    uid: "brine-states",
    title: "states",
    panels: [
      stateBars({
        title: "State results",
        about: "States that changed something, would do so (test=True), or failed.",
        sql: `
        select $__timeGroupAlias(published_at, $__interval), sum(changed) as changed,
          sum(would_change) as "would change", sum(failed) as failed
        from brine.state_runs where $__timeFilter(published_at)
        group by 1 order by 1`,
      }),
      rows({
        title: "Drifted minions",
        about: "Accepted minions whose latest state run in the time range left states pending or failed.",
        sql: `
        select minion, would_change as "would change", failed, states, published_at as "as of", jid
        from (
          select distinct on (minion) * from brine.state_runs where $__timeFilter(published_at)
          order by minion, published_at desc
        ) as latest
        where would_change + failed > 0 and minion in (select minion from brine.minions)
        order by would_change + failed desc, minion limit 1000`,
      }),
      rows({
        title: "What changed",
        about: `The 100 states that made changes most often. ${HIDDEN}`,
        width: 12,
        sql: mostOften("changed and result"),
      }),
      rows({
        title: "What failed",
        about: `The 100 states that failed most often. ${HIDDEN}`,
        width: 12,
        sql: mostOften("result is not true and not result"),
      }),
    ],
  });
