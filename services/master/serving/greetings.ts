import { grainsDigest, type Route, route } from "../../../libs/bus/index.ts";
import {
  activeInstance,
  greet,
  isConnected,
  listMinions,
  presenceEvidence,
  readClock,
} from "../../../libs/protocol/index.ts";
import { pythonStr } from "../../../libs/python/index.ts";
import type { Supervisor } from "../jobs/supervisor.ts";
import { firstSiteSummaryOf } from "../site-summary.ts";
import type { Term } from "../term.ts";
import type { Reconciler } from "../upkeep/reconcile.ts";

const SPREAD_FROM_MINIONS = 250;
const SPREAD_MS_PER_MINION = 3;
/** Well within the time for which a minion keeps what it has sent. */
const MAX_SPREAD_MS = 60_000;

/** How far each minion's own clock was from the master's when it last greeted it, in milliseconds. */
export type ClockSkews = Map<string, number>;

/** A fleet that asks again sooner than this keeps its broker from the master that it is waiting for. */
export function spreadFor(minions: number): number | undefined {
  return minions >= SPREAD_FROM_MINIONS ? Math.min(minions * SPREAD_MS_PER_MINION, MAX_SPREAD_MS) : undefined;
}

export function greetingRoutes(
  term: Term,
  supervisor: Supervisor,
  reconciler: Reconciler,
  skews: ClockSkews,
): Route[] {
  const { state, epoch } = term;
  return [
    route(readClock, ({ wallClock }, { name: minion }) => {
      skews.set(minion, wallClock - term.now());
      return { epoch, now: term.now() };
    }),
    route(greet, async (request, { name: minion }) => {
      skews.set(minion, request.wallClock - term.now());
      const site = await firstSiteSummaryOf(term, request.saltenv);
      await term.followed.catchUpOnFacts();
      reconciler.expect(minion, request.instance);
      // After the reply, so that the minion knows the clock by the time that a dispatch arrives.
      term.clock.after(0, () => supervisor.offerOpenJobs(minion));
      const { claimedGrains: grains, pillarenv, saltenv, refusedDuties } = state.accepted.get(minion) ?? {};
      const isCurrent =
        grains &&
        grainsDigest(grains) === request.grainsDigest &&
        pillarenv === request.pillarenv &&
        saltenv === request.saltenv &&
        refusedDuties?.join("\n") === request.refusedDuties?.join("\n");
      const conflict = (activeInstance(state.presence.of(minion)) ?? request.instance) !== request.instance;
      if (conflict)
        term.log.warn(`Conflict: two processes hold the key of ${minion}. Only the first gets jobs.`);
      return {
        epoch,
        now: term.now(),
        conflict,
        site,
        wantsGrains: !conflict && !isCurrent,
        spreadMs: spreadFor(state.accepted.size),
      };
    }),
    route(listMinions, async () => {
      await term.followed.catchUpOnFacts();
      return state.sortedMinions.map(({ id, grains, oversizeGrains }) => {
        const presence = state.presence.of(id);
        const version = grains?.get("brineversion");
        return {
          minion: id,
          connected: isConnected(presence),
          since: presence.since,
          evidence: presenceEvidence(presence),
          targetable: isConnected(presence) && (grains ?? oversizeGrains) !== undefined,
          version: version === undefined ? undefined : pythonStr(version),
          addresses: presence.connections.map(({ address }) => address),
        };
      });
    }),
  ];
}
