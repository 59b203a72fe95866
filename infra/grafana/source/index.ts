import type { Dashboard } from "@grafana/grafana-foundation-sdk/dashboard";
import { automationBoard } from "./automation.ts";
import { fleetBoard } from "./fleet.ts";
import { jobBoard } from "./job.ts";
import { jobsBoard } from "./jobs.ts";
import { minionBoard } from "./minion.ts";
import { statesBoard } from "./states.ts";

/** `npx vitest run test/infra/grafana/files.test.ts --update` writes these to ../dashboards. */
export function buildDashboards(): Dashboard[] {
  return [fleetBoard(), jobsBoard(), statesBoard(), automationBoard(), jobBoard(), minionBoard()];
}
