import {
  lacksRight,
  type Principal,
  RequestError,
  RIGHTS_OF_ROLE,
  type TargetRequest,
} from "../../../libs/protocol/index.ts";
import type { CompiledTarget } from "../../../libs/targeting/index.ts";
import type { Term } from "../term.ts";
import { compileFor } from "./roster.ts";

/** Every role previews on the same subject, so only the caller's record tells what else it may do. */
function mayReadPillar({ state, authority }: Term, { kind, name, rights }: Principal): boolean {
  // A user may have an operator's name.
  if (kind !== "operator") return rights.includes("operate");
  const isFirstAdmin = name === authority.seeds.firstAdmin.name;
  const role = state.operators.get(name)?.role ?? (isFirstAdmin ? "admin" : "read-only");
  return rights.includes("operate") || RIGHTS_OF_ROLE[role].includes("operate");
}

/**
 * Compiles a target whose matches the caller gets to see. Enough of those spell out a pillar value.
 * Catch up with the log first.
 */
export function compilePreview(term: Term, caller: Principal, request: TargetRequest): CompiledTarget {
  const target = compileFor(term, request);
  if (!target.needsPillar || mayReadPillar(term, caller)) return target;
  const { message } = lacksRight(caller.name, "operate");
  throw new RequestError("refused", `This target matches on pillar, and so would reveal it. ${message}`);
}
