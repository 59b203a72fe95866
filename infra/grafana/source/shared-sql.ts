/** SQL that several dashboards use. Every query keeps to an indexed range, so a long history costs it nothing. */

export const SILENT = "('not_connected', 'no_response', 'lost', 'expired', 'skipped', 'unknown_minion')";

/** The stretches of presence that touch the time range. */
export const STRETCHES = `stretches as materialized (
          select minion, connected_at, disconnected_at from brine.presence
          where (disconnected_at > $__timeFrom() or disconnected_at is null) and connected_at <= $__timeTo()
        )`;

/** Each state of the minions that `shown` selects, beginning with the one that they had when the range began. */
export function presenceTimeline(shown: string): string {
  return `
        with shown as (${shown}),
        ${STRETCHES}
        select greatest(connected_at, $__timeFrom()) as time, minion, 'connected' as state
        from stretches join shown using (minion)
        union all
        select disconnected_at, minion, 'offline'
        from stretches join shown using (minion) where disconnected_at <= $__timeTo()
        union all
        select $__timeFrom(), minion, 'offline' from shown
        where minion not in (select minion from stretches where connected_at <= $__timeFrom())
        order by time, minion`;
}

export const NOTABLE_STATE = "(changed or result is not true)";
export const STATE_STATUS =
  "case when not result then 'failed' when result then 'changed' else 'would change' end as status";
export const STATE_LABEL = "coalesce(label, '(hidden)') as state";

export function seconds(interval: string): string {
  return `round(extract(epoch from ${interval})::numeric, 3)::float8`;
}

/** Grafana expands its macros after the variables, so a value reaches the SQL only percent-encoded. */
export const THE_JID = `'\${jid:percentencode}'`;
export const THE_MINION = `(select convert_from(string_agg(
            case when length(part[1]) = 3 then decode(right(part[1], 2), 'hex') else convert_to(part[1], 'UTF8') end,
            '' order by place), 'UTF8')
          from regexp_matches('\${minion:percentencode}', '%..|.', 'g') with ordinality as parts (part, place))`;
