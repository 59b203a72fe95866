import { formatCredential, NKey, type Route, route } from "../../../libs/bus/index.ts";
import {
  activeInstance,
  confirmPapers,
  isConnected,
  type Papers,
  presenceEvidence,
  readRotation,
  subjectOf,
} from "../../../libs/protocol/index.ts";
import { repeat, type Term } from "../term.ts";
import type { KeyRing } from "./key-ring.ts";

const ROUND_MS = 500;
const SENT_PER_ROUND = 250;
const FIRST_RESEND_MS = 5000;
/** A minion too old to take papers logs each copy that it gets. */
const LONGEST_RESEND_MS = 600_000;

/** The accepted minions that haven't stored the fleet's present addresses, CA and signing keys. */
export function minionsBehind({ state, bus }: Pick<Term, "state" | "bus">): string[] {
  if (bus.edition === undefined) return [];
  return state.sortedMinions.flatMap(({ id }) => {
    const held = state.papers.get(id);
    const isCurrent =
      held?.edition === bus.edition && held?.publicKey === state.keys.get(id)?.record.publicKey;
    return isCurrent ? [] : id;
  });
}

/** Sends each minion that is behind its papers, whenever it is connected, until it says that it has them. */
export function deliverPapers(
  term: Term,
  keyRing: KeyRing,
  dispatcher: { tell(minion: string, papers: Papers): void },
): void {
  const { state, bus, authority } = term;
  const { edition } = bus;
  if (edition === undefined) return;
  const sent = new Map<string, { instance: string; waitMs: number; at: number }>();
  // No record lists this key, so a minion's copy admits no other host.
  const key = NKey.generate("user");
  let enrolment: string | undefined;
  repeat(term, ROUND_MS, "Sending minions their papers", async () => {
    enrolment ??= formatCredential({ key, jwt: await authority.listedEnrolmentJwt(key.publicKey) });
    let count = 0;
    for (const minion of minionsBehind(term)) {
      const instance = activeInstance(state.presence.of(minion));
      const last = sent.get(minion)?.instance === instance ? sent.get(minion) : undefined;
      if (instance === undefined || (last && term.now() < last.at + last.waitMs)) continue;
      if (++count > SENT_PER_ROUND) return;
      const waitMs = last ? Math.min(2 * last.waitMs, LONGEST_RESEND_MS) : FIRST_RESEND_MS;
      sent.set(minion, { instance, waitMs, at: term.now() });
      const jwt = await keyRing.renew(minion);
      if (jwt) dispatcher.tell(minion, { ...bus, type: "papers", edition, enrolment, jwt });
    }
  });
}

export function papersRoutes(term: Term): Route[] {
  const { state, bus, authority, followed, writer } = term;
  return [
    route(confirmPapers, async ({ edition }, { name: minion }) => {
      const publicKey = state.keys.get(minion)?.record.publicKey;
      const held = state.papers.get(minion);
      const isNews = held?.edition !== edition || held.publicKey !== publicKey;
      if (publicKey !== undefined && edition === bus.edition && isNews)
        await writer.write(subjectOf("papers", minion), { type: "papers", publicKey, edition });
      return {};
    }),
    route(readRotation, async () => {
      await followed.catchUpOnFacts();
      const { isRotating, generation, seeds } = authority;
      const operators = Array.from(new Set([seeds.firstAdmin.name, ...state.operators.keys()])).filter(
        (name) => {
          const record = state.operators.get(name);
          return isRotating && record?.state !== "revoked" && record?.generation !== generation;
        },
      );
      const minions = minionsBehind(term).map((minion) => {
        const presence = state.presence.of(minion);
        return { minion, connected: isConnected(presence), evidence: presenceEvidence(presence) };
      });
      return { edition: bus.edition, isRotating, minions, operators };
    }),
  ];
}
