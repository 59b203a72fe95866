import { bars, board, numbers, REACTION_COLORS, rows } from "./parts.ts";
import { seconds } from "./shared-sql.ts";

const WENT_WRONG = "outcome in ('failed', 'interrupted', 'stopped')";

export const automationBoard = () =>
  board({
    uid: "brine-automation",
    title: "automation",
    panels: [
      numbers({
        title: "Totals",
        about: "In the time range. Events are those that minions, hooks and event.send sent.",
        sql: `
        select (select count(*) from brine.events where $__timeFilter(logged_at)) as events, count(*) as reactions,
          count(*) filter (where ${WENT_WRONG}) as "failed or stopped",
          count(*) filter (where ended_at is null) as "under way"
        from brine.reactions where $__timeFilter(decided_at)`,
      }),
      bars({
        title: "Events",
        about: "By what sent them.",
        width: 12,
        sql: `
        select $__timeGroupAlias(logged_at, $__interval), source as metric, count(*) as events
        from brine.events where $__timeFilter(logged_at)
        group by 1, 2 order by 1, 2`,
      }),
      bars(
        {
          title: "Reactions",
          about: "By outcome. What became of a published one is its job's outcome.",
          width: 12,
          sql: `
        select $__timeGroupAlias(decided_at, $__interval), outcome as metric, count(*) as reactions
        from brine.reactions where $__timeFilter(decided_at)
        group by 1, 2 order by 1, 2`,
        },
        REACTION_COLORS,
      ),
      rows({
        title: "Busiest tags",
        about: "The 100 that were sent most often.",
        width: 12,
        sql: `
        select tag, count(*) as events, max(logged_at) as latest
        from brine.events where $__timeFilter(logged_at)
        group by tag order by events desc, tag limit 100`,
      }),
      rows({
        title: "Reactors in trouble",
        about: "At most 100. For the reasons, see brine-run reactor.history.",
        width: 12,
        sql: `
        select file, outcome, count(*) as times, max(decided_at) as latest
        from brine.reactions where $__timeFilter(decided_at) and ${WENT_WRONG}
        group by file, outcome order by times desc, file, outcome limit 100`,
      }),
      rows({
        title: "Recent reactions",
        about:
          "The latest 200 in the time range, with the seconds from the event to the reaction's job or end.",
        sql: `
        select decided_at as decided, tag, minion, file, name, fun, target, outcome, jid,
          ${seconds("ended_at - event_at")} as seconds
        from brine.reactions where $__timeFilter(decided_at)
        order by decided_at desc, id desc limit 200`,
      }),
      rows({
        title: "Orchestration steps",
        about: "The latest 200 in the time range. A step on the master's own host is shown as (hidden).",
        sql: `
        select began_at as began, jid, sls, coalesce(label, '(hidden)') as step, fun, outcome, changed,
          ${seconds("ended_at - began_at")} as seconds
        from brine.orchestration_steps where $__timeFilter(began_at)
        order by began_at desc limit 200`,
      }),
    ],
  });
