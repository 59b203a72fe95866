import { inSight, isOwnJob, permitsRunner, seesJob } from "../../../libs/access/index.ts";
import type { Principal, Published, RunnerRun, User } from "../../../libs/protocol/index.ts";
import { kindOfRunner } from "../../../libs/runners/runs.ts";
import type { Term } from "../term.ts";
import { rulesOf, viewOf } from "./scope.ts";

export type Job = Pick<Published, "jid" | "user" | "via" | "calls" | "roster" | "orchestration">;

/** Which events someone may see. */
export interface Sight {
  /** Hooks, and what minions send. These may hold anything. */
  readonly allEvents: boolean;
  readonly keys: boolean;
  /** Its comings and goings. */
  minion(id: string): boolean;
  job(job: Job): boolean;
  run(run: RunnerRun): boolean;
  isOwn(author: { readonly user?: string | undefined; readonly via?: string | undefined }): boolean;
}

const all = (): boolean => true;
/** Every role may hear the log itself. */
export const OF_A_ROLE: Sight = { allEvents: true, keys: true, minion: all, job: all, run: all, isOwn: all };

/** What these give depends on who asks, so only the one who asked may see it. */
const PERSONAL_RUNNER = /^(jobs|access|audit)\./;

export async function sightOf(term: Term, caller: Principal): Promise<Sight> {
  if (caller.kind !== "user") return OF_A_ROLE;
  const view = await viewOf(term, caller);
  const rules = rulesOf(term, caller);
  const mayRun = (fun: string): boolean =>
    permitsRunner(rules, kindOfRunner(fun), { fun, args: [], kwargs: new Map() });
  const isOwn: Sight["isOwn"] = ({ user, via }) => user !== undefined && isOwnJob(view, { user, via });
  // Judging a job walks its roster, which mustn't happen for each of its returns.
  const jobs = new Map<object, boolean>();
  return {
    allEvents: mayRun("state.event"),
    keys: mayRun("key.list_all"),
    minion: ["manage.up", "minions.connected"].some(mayRun) ? all : inSight(view),
    job(job) {
      if (!jobs.has(job)) jobs.set(job, seesJob(view, job));
      return jobs.get(job) === true;
    },
    run: ({ call, ...run }) =>
      isOwn(run) || (!PERSONAL_RUNNER.test(call.fun) && permitsRunner(rules, kindOfRunner(call.fun), call)),
    isOwn,
  };
}

/** The minions whose presence a user may look up: those of their rules, or all with a rule for `manage.status`. */
export async function presenceInSight(term: Term, user: User): Promise<(id: string) => boolean> {
  const call = { fun: "manage.status", args: [], kwargs: new Map() };
  return permitsRunner(rulesOf(term, user), "runner", call) ? all : inSight(await viewOf(term, user));
}
