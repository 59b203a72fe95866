import { board, numbers, rows, steps, timeline } from "./parts.ts";
import { presenceTimeline, STRETCHES } from "./shared-sql.ts";

export const fleetBoard = () =>
  board({
    uid: "brine-fleet",
    title: "fleet",
    panels: [
      numbers({
        title: "Minions now",
        about: "Accepted minions, whatever the time range.",
        width: 14,
        sql: `
        select count(*) as accepted, count(*) filter (where connected) as connected,
          count(*) filter (where not connected) as offline
        from brine.minions`,
      }),
      rows(
        {
          title: "History",
          about: "The last event that these dashboards reflect, and how many could not be stored.",
          width: 10,
          sql: `
        select logged_at as "last event", (select count(*) from brine.set_aside) as "events set aside"
        from brine.projection`,
        },
        4,
      ),
      steps({
        title: "Connected minions",
        about: "How many were connected at the end of each interval.",
        sql: `
        with ${STRETCHES},
        changes as (
          select greatest(connected_at, $__timeFrom()) as at, 1 as step from stretches
          union all select disconnected_at, -1 from stretches where disconnected_at <= $__timeTo()
          union all values ($__timeFrom()::timestamptz, 0), ($__timeTo()::timestamptz, 0)
        ),
        intervals as (select $__timeGroupAlias(at, $__interval), sum(step) as step from changes group by 1)
        select time, (sum(step) over (order by time))::float8 as connected from intervals order by time`,
      }),
      timeline(
        {
          title: "Presence",
          about: "At most 50 minions: the offline ones, then those that connected last.",
          sql: presenceTimeline(
            "select minion from brine.minions order by connected, since desc nulls last, minion limit 50",
          ),
        },
        14,
      ),
      rows({
        title: "Offline now",
        about: "At most 1,000, the latest to leave first.",
        width: 12,
        sql: `
        select minion, since, coalesce(reason, 'has never connected') as reason
        from brine.minions where not connected
        order by since desc nulls last, minion limit 1000`,
      }),
      rows({
        title: "Flapping minions",
        about: "The 100 that went offline most often in the time range, if more than once.",
        width: 12,
        sql: `
        select minion, count(*) as disconnects, max(disconnected_at) as latest,
          mode() within group (order by reason) as "usual reason"
        from brine.presence where $__timeFilter(disconnected_at)
        group by minion having count(*) > 1
        order by disconnects desc, minion limit 100`,
      }),
    ],
  });
