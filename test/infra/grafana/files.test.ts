import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { buildDashboards } from "../../../infra/grafana/source/index.ts";

const FOLDER = new URL("../../../infra/grafana/", import.meta.url);
const dashboards = buildDashboards();
const json = JSON.stringify(dashboards);

test("the committed dashboards are what the source builds", async () => {
  for (const dashboard of dashboards) {
    const file = fileURLToPath(new URL(`dashboards/${dashboard.uid}.json`, FOLDER));
    await expect(`${JSON.stringify(dashboard, null, 2)}\n`).toMatchFileSnapshot(file);
  }
  const known = dashboards.map(({ uid }) => `${uid}.json`);
  expect(readdirSync(new URL("dashboards", FOLDER)).filter((file) => !known.includes(file))).toEqual([]);
});

test("every query uses the provisioned data source", () => {
  const provisioned = load(readFileSync(new URL("provisioning/datasources/brine.yaml", FOLDER), "utf8"));
  const used = new Set(json.match(/(?<="datasource":)\{.*?\}/g));
  expect(provisioned).toMatchObject({ datasources: Array.from(used, (text) => JSON.parse(text)) });
});

test("each link leads to a dashboard that has the variable which it sets", () => {
  const links = new Set(json.match(/\/d\/[\w-]+\?var-\w+/g));
  const targets = dashboards.flatMap(({ uid, templating }) =>
    (templating?.list ?? []).filter(({ multi }) => !multi).map(({ name }) => `/d/${uid}?var-${name}`),
  );
  expect([...links].sort()).toEqual(targets.sort());
});

test("panels fill their rows", () => {
  for (const { panels = [] } of dashboards) {
    const widths = new Map<number | undefined, number>();
    for (const { gridPos } of panels)
      widths.set(gridPos?.y, (widths.get(gridPos?.y) ?? 0) + (gridPos?.w ?? 0));
    expect(new Set(widths.values())).toEqual(new Set([24]));
  }
});

test("the one job or minion stays as chosen, and the links are in sight", () => {
  const single = dashboards.flatMap(({ templating }) =>
    (templating?.list ?? []).filter(({ multi }) => !multi),
  );
  expect(single.map(({ refresh }) => refresh)).toEqual([1, 1]);
  expect(json).not.toContain("inControlsMenu");
});
