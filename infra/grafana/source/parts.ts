import type { Builder, Dataquery } from "@grafana/grafana-foundation-sdk/cog";
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as statetimeline from "@grafana/grafana-foundation-sdk/statetimeline";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";
import type { Outcome } from "../../../libs/protocol/index.ts";

/** What the dashboards are made of. */

const DATASOURCE = { type: "grafana-postgresql-datasource", uid: "brine" };
const FULL_WIDTH = 24;

export const OUTCOME_COLORS: Record<Outcome, string> = {
  pending: "super-light-blue",
  queued: "light-blue",
  running: "blue",
  succeeded: "green",
  failed: "red",
  killed: "dark-red",
  not_connected: "orange",
  no_response: "dark-orange",
  lost: "purple",
  expired: "yellow",
  skipped: "gray",
  unknown_minion: "dark-yellow",
};

/** Those outcomes that a job's minion doesn't have. */
const AUTOMATION_COLORS = {
  published: "green",
  no_minions: "yellow",
  interrupted: "purple",
  stopped: "orange",
  would_act: "yellow",
};
export const REACTION_COLORS: Record<string, string> = { ...OUTCOME_COLORS, ...AUTOMATION_COLORS };

const STATE_COLORS = { changed: "blue", "would change": "yellow", failed: "red" };

interface PanelSpec {
  readonly title: string;
  readonly about: string;
  readonly sql: string;
  /** Of 24. */
  readonly width?: number;
}

/** Without the indentation that it has in the source. */
function tidy(sql: string): string {
  const margin = /\n( *)/.exec(sql)?.[1] ?? "";
  return sql.replaceAll(`\n${margin}`, "\n").trim();
}

/** The SDK has no builder for PostgreSQL queries. */
function sqlQuery(sql: string, format: "table" | "time_series"): Builder<Dataquery> {
  const query = { refId: "A", datasource: DATASOURCE, editorMode: "code", rawQuery: true, format };
  return { build: () => ({ ...query, rawSql: tidy(sql), _implementsDataqueryVariant: () => undefined }) };
}

type AnyPanel = stat.PanelBuilder | table.PanelBuilder | timeseries.PanelBuilder | statetimeline.PanelBuilder;

function fill<Panel extends AnyPanel>(panel: Panel, spec: PanelSpec, height: number): Panel {
  panel
    .title(spec.title)
    .description(spec.about)
    .datasource(DATASOURCE)
    .withTarget(sqlQuery(spec.sql, panel instanceof timeseries.PanelBuilder ? "time_series" : "table"))
    .span(spec.width ?? FULL_WIDTH)
    .height(height);
  return panel;
}

function colorMapping(colors: Record<string, string>): dashboard.ValueMapping[] {
  const options = Object.fromEntries(
    Object.entries(colors).map(([value, color], index) => [value, { color, index }]),
  );
  return [{ type: dashboard.MappingType.ValueToText, options }];
}

/** One row of numbers, each shown under its column's name. */
export function numbers(spec: PanelSpec): stat.PanelBuilder {
  return fill(new stat.PanelBuilder(), spec, 4)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .textMode(common.BigValueTextMode.ValueAndName)
    .colorMode(common.BigValueColorMode.None)
    .graphMode(common.BigValueGraphMode.None);
}

/** The columns `jid` and `minion` link to their own dashboards. */
export function rows(spec: PanelSpec, height = 9): table.PanelBuilder {
  const panel = fill(new table.PanelBuilder(), spec, height).filterable(true);
  const selects = (column: string): boolean => new RegExp(`\\b${column}\\b`).test(spec.sql);
  for (const [column, uid] of [
    ["jid", "brine-job"],
    ["minion", "brine-minion"],
  ] as const) {
    if (!selects(column)) continue;
    const url = `/d/${uid}?var-${column}=\${__value.raw:percentencode}&\${__url_time_range}`;
    panel.overrideByName(column, [
      // Otherwise 20 digits are taken for a number, and rounded.
      { id: "unit", value: "string" },
      { id: "links", value: [{ title: `Open this ${column === "jid" ? "job" : column}`, url }] },
    ]);
  }
  const outcomes = /brine\.(reactions|orchestration_steps)/.test(spec.sql) ? REACTION_COLORS : OUTCOME_COLORS;
  for (const [column, colors] of Object.entries({ outcome: outcomes, status: STATE_COLORS })) {
    if (!selects(column)) continue;
    panel.overrideByName(column, [
      { id: "mappings", value: colorMapping(colors) },
      { id: "custom.cellOptions", value: { type: "color-text" } },
    ]);
  }
  return panel;
}

export function lines(spec: PanelSpec): timeseries.PanelBuilder {
  return fill(new timeseries.PanelBuilder(), spec, 8)
    .min(0)
    .legend(new common.VizLegendOptionsBuilder().showLegend(true).placement(common.LegendPlacement.Bottom));
}

/** Stacked counts. `colors` goes by the series' names. */
export function bars(spec: PanelSpec, colors: Record<string, string> = {}): timeseries.PanelBuilder {
  const panel = lines(spec)
    .drawStyle(common.GraphDrawStyle.Bars)
    .fillOpacity(80)
    .decimals(0)
    .maxDataPoints(120)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
  for (const [name, fixedColor] of Object.entries(colors))
    panel.overrideByName(name, [{ id: "color", value: { mode: "fixed", fixedColor } }]);
  return panel;
}

export function stateBars(spec: PanelSpec): timeseries.PanelBuilder {
  return bars(spec, STATE_COLORS);
}

export function steps(spec: PanelSpec): timeseries.PanelBuilder {
  return lines(spec).lineInterpolation(common.LineInterpolation.StepAfter).fillOpacity(15).decimals(0);
}

/** Rows of (time, minion, state), drawn as one band for each minion. */
export function timeline(spec: PanelSpec, height: number): statetimeline.PanelBuilder {
  return fill(new statetimeline.PanelBuilder(), spec, height)
    .withTransformation({ id: "partitionByValues", options: { fields: ["minion"], keepFields: false } })
    .displayName(`\${__field.labels.minion}`)
    .mappings(colorMapping({ connected: "green", offline: "red" }))
    .mergeValues(true)
    .showValue(common.VisibilityMode.Never);
}

export function variable(name: string, label: string, sql: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(name)
    .label(label)
    .datasource(DATASOURCE)
    .query(tidy(sql))
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged);
}

/**
 * The one job or minion that a dashboard is about. Each refresh of a variable would replace a value that isn't among
 * its options with the first of them, so this one is read only as the dashboard loads.
 */
export function subject(name: string, label: string, sql: string): dashboard.QueryVariableBuilder {
  return variable(name, label, sql).allowCustomValue(true).refresh(dashboard.VariableRefresh.OnDashboardLoad);
}

interface BoardSpec {
  readonly uid: string;
  readonly title: string;
  readonly variables?: readonly dashboard.QueryVariableBuilder[];
  readonly panels: readonly AnyPanel[];
}

export function board({ uid, title, variables = [], panels }: BoardSpec): dashboard.Dashboard {
  const others = new dashboard.DashboardLinkBuilder("Brine")
    .type(dashboard.DashboardLinkType.Dashboards)
    .tags(["brine"])
    .keepTime(true)
    .build();
  // The SDK's default hides the links in a menu.
  delete others.placement;
  const built = new dashboard.DashboardBuilder(`Brine: ${title}`)
    .uid(uid)
    .tags(["brine"])
    .time({ from: "now-24h", to: "now" })
    .refresh("1m")
    .link({ build: () => others })
    .variables([...variables]);
  for (const [at, panel] of panels.entries()) built.withPanel(panel.id(at + 1));
  return built.build();
}
