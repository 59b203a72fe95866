import { event } from "./events.ts";
import { cancel, follow } from "./job-control.ts";
import { explain } from "./job-explanation.ts";
import { active, lastRun, listAllJobs } from "./job-lists.ts";
import { exitSuccess, listJob, lookupJid, outcomes, printJob } from "./job-lookups.ts";
import { retry } from "./job-retry.ts";
import { down, present, status, up, versions } from "./manage.ts";
import { masterRunners } from "./on-master.ts";
import type { Runner } from "./runner.ts";

export const RUNNERS: ReadonlyMap<string, Runner> = new Map([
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
  ["manage.down", down],
  ["manage.present", present],
  ["manage.status", status],
  ["manage.up", up],
  ["manage.versions", versions],
  ["state.event", event],
  ...masterRunners(),
]);
