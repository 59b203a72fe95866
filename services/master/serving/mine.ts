import { type Route, route } from "../../../libs/bus/index.ts";
import {
  RequestError,
  readMine,
  readOwnMine,
  type StoredMineEntry,
  type Target as TargetRequest,
} from "../../../libs/protocol/index.ts";
import type { Target } from "../../../libs/targeting/index.ts";
import { candidatesFor, compileFor, resolveRoster } from "../jobs/roster.ts";
import type { Term } from "../term.ts";
import { COST, type FloodGuard } from "../upkeep/flood-guard.ts";

/** The entry `name` of each minion that the target selects. One that it leaves undecided is not selected. */
export async function findMineEntries(
  term: Term,
  target: Target,
  name: string,
): Promise<Map<string, StoredMineEntry>> {
  const entryOf = (id: string) => term.state.accepted.get(id)?.mine?.find((entry) => entry.name === name);
  const holders = candidatesFor(term, target).filter(({ id }) => entryOf(id));
  const found = new Map<string, StoredMineEntry>();
  for (const id of (await resolveRoster(term, target, holders)).matched) {
    const entry = entryOf(id);
    if (entry) found.set(id, entry);
  }
  return found;
}

export function mineRoutes(term: Term, floodGuard: FloodGuard): Route[] {
  /** With patterns, a minion could spell out another's pillar a character at a time. */
  function compileWithExactPillar(request: TargetRequest): Target {
    const target = compileFor(term, request);
    const probe = target.terms.find(
      ({ type, text }) => type === "pillar_pcre" || (type === "pillar" && /[*?[]/.test(text)),
    );
    if (!probe || request.type === "nodegroup") return target;
    throw new RequestError(
      "bad_target",
      `The mine matches pillar only exactly, so "${probe.text}" is refused. Write the whole value.`,
    );
  }

  async function isAllowed(allow: TargetRequest, reader: string): Promise<boolean> {
    const asking = term.state.accepted.get(reader);
    try {
      return (await resolveRoster(term, compileFor(term, allow), asking ? [asking] : [])).matched.length > 0;
    } catch (error) {
      // One minion's broken allow_tgt hides its own entry, and no other's.
      if (error instanceof RequestError && error.code === "bad_target") return false;
      throw error;
    }
  }

  return [
    route(readOwnMine, async (_, minion) => {
      await term.followed.catchUp();
      return [...(term.state.accepted.get(minion)?.mine ?? [])];
    }),
    route(readMine, async ({ target, name }, reader) => {
      await term.followed.catchUp();
      const began = term.now();
      const found = await findMineEntries(term, compileWithExactPillar(target), name).catch(
        (error: unknown) => {
          if (term.now() - began > 100) floodGuard.charge(reader, COST.runawayPattern, term.now());
          throw error;
        },
      );
      const verdicts = new Map<string, boolean>();
      const values = new Map();
      for (const [id, { value, allow }] of found) {
        const rule = allow ? JSON.stringify(allow) : "";
        if (allow && !verdicts.has(rule)) verdicts.set(rule, await isAllowed(allow, reader));
        if (verdicts.get(rule) !== false) values.set(id, value);
      }
      return values;
    }),
  ];
}
