import { permitsRunner, type Rules, rulesForRunner, sourceOfRules } from "../../../libs/access/index.ts";
import { type Call, rightsUpTo, type User } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";
import { isVisible, standingOf } from "./history.ts";
import { jidIn } from "./jobs.ts";
import { deny } from "./refusals.ts";
import { findRunnerRun } from "./runner-runs.ts";

/** Judges a user's call of a runner, and gives the principal that the runner then acts as. */
export async function admitToRunner(term: Term, user: User, rules: Rules, call: Call): Promise<User> {
  const { grantOf, RUNNERS } = await import("../../../libs/runners/index.ts");
  const { fun } = call;
  const [runner, grant] = [RUNNERS.get(fun), grantOf(fun)];
  const attempt = { action: fun, subject: grant === "job" ? jidIn(call) : undefined };
  const kind = grant === "wheel" ? "wheel" : "runner";
  const isGranted = permitsRunner(rules, kind, call);
  // It is one of the site's, or the route says that there is no such runner.
  if (!runner && isGranted) return { ...user, rights: rightsUpTo("operate"), grantedRunner: fun };
  if (!runner) throw deny(user, attempt, `run ${fun}`);
  if (!grant || grant === "nobody")
    throw deny(user, attempt, `run ${fun}`, "it takes a role, and no rule can grant it");
  const acting = { ...user, rights: rightsUpTo(runner.right) };
  if (grant === "anyone") return acting;
  if (isGranted) return { ...acting, grantedRunner: fun };
  if (grant === "job" && isVisible(await standingOf(term, user, jidIn(call)))) return acting;
  if (grant === "job" && (await findRunnerRun(term, user, jidIn(call)))) return acting;
  const detail = rulesForRunner(rules, kind, fun).length > 0 ? " with these arguments" : "";
  const why = `no rule under @${kind} or @${fun.split(".")[0]} in ${sourceOfRules(user)} grants it`;
  throw deny(user, attempt, `run ${fun}${detail}`, why);
}
