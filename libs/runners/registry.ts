import { auditList } from "./audit.ts";
import { send } from "./events/send.ts";
import { event } from "./events/watch.ts";
import { cancel, follow } from "./jobs/control.ts";
import { explain } from "./jobs/explanation.ts";
import { active, lastRun, listAllJobs } from "./jobs/lists.ts";
import { exitSuccess, listJob, lookupJid, outcomes, printJob } from "./jobs/lookups.ts";
import { retry } from "./jobs/retry.ts";
import * as key from "./keys/runners.ts";
import { connected, down, present, status, up, versions } from "./manage.ts";
import { type MasterRunnerName, masterRunners } from "./on-master.ts";
import { type OrchestrationName, orchestrationRunners } from "./orchestrate.ts";
import { reactorHistory } from "./reactions.ts";
import type { Runner } from "./runner.ts";

const LISTED = [
  ["audit.list", auditList],
  ["event.send", send],
  ["jobs.active", active],
  ["jobs.cancel", cancel],
  ["jobs.exit_success", exitSuccess],
  ["jobs.explain", explain],
  ["jobs.follow", follow],
  ["jobs.last_run", lastRun],
  ["jobs.list_job", listJob],
  ["jobs.list_jobs", listAllJobs],
  ["jobs.lookup_jid", lookupJid],
  ["jobs.outcomes", outcomes],
  ["jobs.print_job", printJob],
  ["jobs.retry", retry],
  ["key.accept", key.accept],
  ["key.accept_dict", key.acceptDict],
  ["key.delete", key.remove],
  ["key.delete_dict", key.removeDict],
  ["key.finger", key.finger],
  ["key.list", key.list],
  ["key.list_all", key.listAll],
  ["key.name_match", key.nameMatch],
  ["key.print", key.print],
  ["key.reject", key.reject],
  ["key.reject_dict", key.rejectDict],
  ["manage.down", down],
  ["manage.present", present],
  ["manage.status", status],
  ["manage.up", up],
  ["manage.versions", versions],
  ["minions.connected", connected],
  ["reactor.history", reactorHistory],
  ["state.event", event],
] as const;

export type RunnerName = (typeof LISTED)[number][0] | MasterRunnerName | OrchestrationName;

/** Every runner, by its name. */
export const RUNNERS: ReadonlyMap<string, Runner> = new Map<string, Runner>([
  ...LISTED,
  ...masterRunners(),
  ...orchestrationRunners(),
]);
