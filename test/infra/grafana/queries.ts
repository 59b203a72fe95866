import * as v from "valibot";
import { buildDashboards } from "../../../infra/grafana/source/index.ts";

/** The dashboards' queries, and the SQL that Grafana would send for them. */

export interface DashboardQuery {
  /** The dashboard's uid, a slash, and the panel's title or the variable's `$name`. */
  readonly name: string;
  /** The panel's type, or `variable`. */
  readonly kind: string;
  readonly sql: string;
}

const targetSchema = v.object({ rawSql: v.string() });

export function dashboardQueries(): DashboardQuery[] {
  return buildDashboards().flatMap(({ uid, templating, panels = [] }) => [
    ...(templating?.list ?? []).map(({ name, query }) => {
      return { name: `${uid}/$${name}`, kind: "variable", sql: v.parse(v.string(), query) };
    }),
    ...panels.flatMap((panel) =>
      ("targets" in panel ? (panel.targets ?? []) : []).map((target) => {
        return { name: `${uid}/${panel.title}`, kind: panel.type, sql: v.parse(targetSchema, target).rawSql };
      }),
    ),
  ]);
}

/** The examples in the text of docs/history.md, by their headings. */
export function manualQueries(text: string): { name: string; sql: string }[] {
  return Array.from(text.matchAll(/^### ([^\n]*)\n+```sql\n(.*?)```/gms), ([, name = "", sql = ""]) => ({
    name,
    sql,
  }));
}

export interface Viewing {
  readonly from: Date;
  readonly to: Date;
  readonly intervalSeconds: number;
  /** A list is the choice of a variable that takes several. */
  readonly variables: Readonly<Record<string, string | readonly string[]>>;
}

/** Grafana's rules: variables first, then the interval, then the macros, whose arguments end at the first `)`. */
export function expand(sql: string, { from, to, intervalSeconds, variables }: Viewing): string {
  const escaped = (text: string): string => text.replaceAll("'", "''");
  const [start, end] = [from, to].map((time) => `'${time.toISOString()}'`);
  const percentEncoded = (text: string): string =>
    encodeURIComponent(text).replace(
      /[!'()*]/g,
      (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  return sql
    .replace(/\$\{(\w+):percentencode\}/g, (_, name: string) =>
      percentEncoded(v.parse(v.string(), variables[name])),
    )
    .replace(/\$([a-z]\w*)/g, (_, name: string) => {
      const value = variables[name];
      if (value === undefined) throw new Error(`No value for the variable ${name}.`);
      return typeof value === "string" ? escaped(value) : value.map((item) => `'${escaped(item)}'`).join(",");
    })
    .replaceAll("$__interval", `${intervalSeconds}s`)
    .replace(/\$(__\w+)\(([^)]*)\)/g, (_, macro: string, list: string) => {
      const [column, interval = ""] = list.split(",").map((argument) => argument.trim());
      const width = Number.parseInt(interval, 10);
      const expansions: Record<string, string | undefined> = {
        __timeFrom: start,
        __timeTo: end,
        __timeFilter: `${column} BETWEEN ${start} AND ${end}`,
        __timeGroupAlias: `floor(extract(epoch from ${column})/${width})*${width} AS "time"`,
      };
      const expansion = expansions[macro];
      if (expansion === undefined) throw new Error(`Unknown macro ${macro}.`);
      return expansion;
    });
}
