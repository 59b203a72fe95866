import { type Route, route } from "../../../libs/bus/index.ts";
import {
  RequestError,
  readMine,
  readOwnMine,
  type StoredMineEntry,
  type TargetRequest,
} from "../../../libs/protocol/index.ts";
import type { CompiledTarget } from "../../../libs/targeting/index.ts";
import { candidatesFor, compileFor, resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";
import { COST, type FloodGuard } from "../upkeep/flood-guard.ts";

/** The entry `name` of each minion that the target selects. One that it leaves undecided is not selected. */
export async function findMineEntries(
  term: Term,
  target: CompiledTarget,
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

/** The master's `mine_get` maps patterns of readers' ids to patterns of the names that they may read. */
function mayAskFor(term: Term, reader: string, name: string): boolean {
  const rules = term.config.current().settings.mine_get;
  if (!rules) return true;
  const matches = (expr: string, id: string) => compileFor(term, { type: "pcre", expr }).matches({ id });
  return Object.entries(rules).some(
    ([readers, names]) => matches(readers, reader) && names.some((pattern) => matches(pattern, name)),
  );
}

export function mineRoutes(term: Term, floodGuard: FloodGuard): Route[] {
  /** With patterns, a minion could spell out another's pillar a character at a time. */
  function compileWithExactPillar(request: TargetRequest): CompiledTarget {
    if (request.type !== "pillar_pcre") return compileFor(term, { ...request, exactPillar: true });
    throw new RequestError(
      "bad_target",
      "The mine matches pillar only exactly, so pillar_pcre is refused. Use tgt_type=pillar with the whole value.",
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
    route(readOwnMine, async (_, { name: minion }) => {
      await term.followed.catchUpOnFacts();
      return [...(term.state.accepted.get(minion)?.mine ?? [])];
    }),
    route(readMine, async ({ target, name }, { name: reader }) => {
      if (!mayAskFor(term, reader, name)) return new Map();
      await term.followed.catchUpOnFacts();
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
