import {
  type Call,
  type CallRule,
  type Published,
  rosterOf,
  type Selection,
  type View,
} from "../protocol/index.ts";
import { pythonStr, type Value } from "../python/index.ts";
import { wholeMatcher } from "./patterns.ts";
import type { Rules } from "./rules.ts";

function isWithin(limit: string | null, given: Value | undefined): boolean {
  return given !== undefined && (limit === null || wholeMatcher(limit)(pythonStr(given)));
}

/** Listed positions and keywords must be there and match. Others are free. */
function permits({ fun, args, kwargs }: CallRule, call: Call): boolean {
  return (
    wholeMatcher(fun)(call.fun) &&
    args.every((limit, at) => isWithin(limit, call.args[at])) &&
    Array.from(kwargs).every(([name, limit]) => isWithin(limit, call.kwargs.get(name)))
  );
}

/** The grants that permit this call, each on its own minions. One of them must cover the whole roster. */
export function permittingGrants<Grant extends { readonly calls: readonly CallRule[] }>(
  grants: readonly Grant[],
  call: Call,
): Grant[] {
  return grants.filter(({ calls }) => calls.some((rule) => permits(rule, call)));
}

/** Whether a rule names the function, whatever its arguments. */
export function namesFunction(
  { grants }: { readonly grants: readonly { readonly calls: readonly CallRule[] }[] },
  fun: string,
): boolean {
  return grants.some(({ calls }) => calls.some((rule) => wholeMatcher(rule.fun)(fun)));
}

/** The rules that name a runner of this kind, whatever its arguments, each for the runner's whole name. */
export function rulesForRunner({ runners }: Rules, kind: "runner" | "wheel", fun: string): CallRule[] {
  const [module, name = ""] = fun.split(".");
  return runners.flatMap(({ scope, calls }) =>
    calls
      .filter(
        (rule) =>
          (scope === kind && wholeMatcher(rule.fun)(fun)) ||
          (scope === module && wholeMatcher(rule.fun)(name)),
      )
      .map((rule) => ({ ...rule, fun })),
  );
}

export function permitsRunner(rules: Rules, kind: "runner" | "wheel", call: Call): boolean {
  return rulesForRunner(rules, kind, call.fun).some((rule) => permits(rule, call));
}

export function isOwnJob(
  { user, via }: Pick<View, "user" | "via">,
  job: Pick<Published, "user" | "via">,
): boolean {
  return job.user === user && job.via === via;
}

/** A user sees their own jobs, and those that their rules would let them publish. */
export function seesJob(
  view: View,
  job: Pick<Published, "user" | "via" | "calls" | "roster" | "orchestration">,
): boolean {
  const covers = ({ minions }: View["grants"][number]): boolean => rosterOf(job).every(among(minions));
  return isOwnJob(view, job) || job.calls.every((call) => permittingGrants(view.grants, call).some(covers));
}

function among(minions: readonly string[] | undefined): (id: string) => boolean {
  const ids = minions && new Set(minions);
  return (id) => ids?.has(id) ?? true;
}

/** Tells the minions on which the user may run something. They are to learn nothing of the others. */
export function inSight({ grants }: View): (id: string) => boolean {
  return among(
    grants.some(({ minions }) => !minions) ? undefined : grants.flatMap(({ minions = [] }) => minions),
  );
}

/** Leaves the minions that are out of the user's sight out of each group. */
export function narrowGroups<Group extends { minions: string[] }>(
  groups: readonly Group[],
  view: View,
): Group[] {
  const sees = inSight(view);
  return groups
    .map((group) => ({ ...group, minions: group.minions.filter(sees) }))
    .filter(({ minions }) => minions.length > 0);
}

export function narrowSelection(selection: Selection, view: View): Selection {
  const { groups, undecided } = selection;
  return { ...selection, groups: narrowGroups(groups, view), undecided: narrowGroups(undecided, view) };
}
