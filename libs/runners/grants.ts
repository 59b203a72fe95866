import { isOrchestration } from "../orchestration/calls.ts";
import { askMasterToRun } from "./on-master.ts";
import type { RunnerName } from "./registry.ts";
import type { Runner } from "./runner.ts";

/**
 * What a user under access rules needs to run a runner.
 * - `runner`, `wheel`: a rule under `@runner` or `@wheel`, or under `@` and the module's name.
 * - `job`: as `runner`, or no rule at all for a job that the user may see. Its first parameter is `jid`.
 * - `anyone`: no rule. It must tell them nothing that isn't theirs.
 * - `nobody`: no rule can grant it. Choose this for whatever changes or reveals credentials.
 */
type RunnerGrant = "runner" | "wheel" | "job" | "anyone" | "nobody";

const GRANTS: Record<RunnerName, RunnerGrant> = {
  "access.rights": "anyone",
  "audit.list": "wheel",
  "cache.grains": "runner",
  "cache.mine": "runner",
  "cache.pillar": "runner",
  "config.values": "wheel",
  "doc.runner": "runner",
  "doc.wheel": "runner",
  "event.send": "runner",
  "fileserver.dir_list": "runner",
  "fileserver.envs": "runner",
  "fileserver.file_list": "runner",
  "fileserver.update": "runner",
  "git_pillar.update": "runner",
  "jobs.active": "runner",
  "jobs.cancel": "job",
  "jobs.exit_success": "job",
  "jobs.explain": "job",
  "jobs.follow": "job",
  "jobs.last_run": "runner",
  "jobs.list_job": "job",
  "jobs.list_jobs": "runner",
  "jobs.lookup_jid": "job",
  "jobs.outcomes": "job",
  "jobs.print_job": "job",
  "jobs.retry": "job",
  "key.accept": "wheel",
  "key.accept_dict": "wheel",
  "key.delete": "wheel",
  "key.delete_dict": "wheel",
  "key.finger": "wheel",
  "key.list": "wheel",
  "key.list_all": "wheel",
  "key.name_match": "wheel",
  "key.print": "wheel",
  "key.reject": "wheel",
  "key.reject_dict": "wheel",
  "manage.doctor": "runner",
  "manage.down": "runner",
  "manage.present": "runner",
  "manage.status": "runner",
  "manage.up": "runner",
  "manage.versions": "runner",
  "mine.get": "runner",
  "minions.connected": "wheel",
  "pillar.check": "runner",
  "pillar.explain": "runner",
  "pillar.show_pillar": "runner",
  "pillar.show_top": "runner",
  "schedule.list": "runner",
  "reactor.history": "runner",
  "reactor.list": "runner",
  "reactor.test": "runner",
  "state.check": "runner",
  "state.event": "anyone",
  "state.orch": "runner",
  "state.orch_show_sls": "runner",
  "state.orchestrate": "runner",
  "state.orchestrate_high": "runner",
  "state.orchestrate_resume": "runner",
  "state.orchestrate_show_sls": "runner",
  "state.orchestrate_single": "runner",
  "state.sls": "runner",
};

/** `undefined` for a name that has no entry, which no user may run. */
export function grantOf(fun: string): RunnerGrant | undefined {
  return Object.hasOwn(GRANTS, fun) ? GRANTS[fun as RunnerName] : undefined;
}

/**
 * The runner as a user must run it: in the master, which judges it by its name and arguments. One for a single job,
 * an orchestration or events stays with the caller, so that it can stream; the master judges each of its requests.
 */
export function runUnderRules(fun: string, runner: Runner): Runner {
  if (grantOf(fun) === "job" || isOrchestration(fun) || fun === "state.event") return runner;
  return {
    ...runner,
    run: (args, kwargs, { host, timeoutSeconds }) =>
      askMasterToRun(host, "read", { fun, args: [...args], kwargs }, timeoutSeconds),
  };
}
