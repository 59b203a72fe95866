import { Turns } from "../../../libs/async/index.ts";
import { keyChange } from "../../../libs/audit/index.ts";
import { fingerprint, isUserKey, type Route, route, type Seal } from "../../../libs/bus/index.ts";
import {
  authorshipOf,
  changeKeys,
  type Enrolment,
  type EnrolmentReply,
  FLOOD_GUARD,
  isValidName,
  type KeyRecord,
  listKeys,
  NAME_RULE,
  RequestError,
  subjectOf,
} from "../../../libs/protocol/index.ts";
import { recordStranger } from "../access/record.ts";
import type { Term } from "../term.ts";
import { type Accounts, outwait, withRevocation } from "./accounts.ts";
import { keyRetired } from "./retirement.ts";
import type { Seals } from "./seals.ts";

const MAX_UNACCEPTED = 20_000;
const MAX_DENIED_PER_ID = 4;
const CHANGES_AT_ONCE = 400;
const SUSPENSION_MS = 60_000;

type Action = "accept" | "reject" | "delete";

type Offer = Pick<Enrolment, "minion" | "publicKey" | "exchangeKey">;

const isFree = (record: KeyRecord | undefined): boolean => (record?.state ?? "deleted") === "deleted";

/** The record of a free id, once this key has asked for it. */
function waitingRecord(before: KeyRecord | undefined, { minion, publicKey, exchangeKey }: Offer): KeyRecord {
  return {
    type: "key",
    state: "unaccepted",
    publicKey,
    exchangeKey,
    denied: before?.denied.filter((key) => key.publicKey !== publicKey) ?? [],
    revocations: before?.revocations ?? [],
    retired: before?.retired,
    by: minion,
  };
}

/** Minions' keys. Each change is one event that holds the id's whole record. */
export class KeyRing {
  readonly #term: Term;
  readonly #accounts: Accounts;
  readonly #seals: Seals;
  readonly #turns = new Turns();

  constructor(term: Term, accounts: Accounts, seals: Seals) {
    this.#seals = seals;
    this.#term = term;
    this.#accounts = accounts;
  }

  /** `change` gives the new record, or `undefined` to leave it. Resolves to whether it changed. */
  #update(
    minion: string,
    change: (record: KeyRecord | undefined) => KeyRecord | undefined,
    author?: KeyRecord["author"],
  ): Promise<boolean> {
    return this.#turns.take(minion, async () => {
      const known = this.#term.state.keys.get(minion);
      const record = change(known?.record);
      if (!record) return false;
      const told = { author, change: { id: this.#term.random.id(), ...keyChange(known?.record, record) } };
      await this.#term.writer.replaceFact(
        subjectOf("key", minion),
        { ...record, ...told },
        known?.sequence ?? 0,
      );
      return true;
    });
  }

  /** The request's signature has been verified. `refusal` says why its join file is good for no new key, if so. */
  enrol(request: Enrolment, refusal: string | undefined): Promise<EnrolmentReply> {
    return this.#inTurnOf(request.publicKey, () => this.#enrol(request, refusal));
  }

  /** One key may hold only one id, since presence knows a connection by its key. */
  #inTurnOf<Result>(publicKey: string, work: () => Promise<Result>): Promise<Result> {
    return this.#turns.take(`/${publicKey}`, work);
  }

  async #enrol(
    { minion, publicKey, exchangeKey }: Enrolment,
    refusal: string | undefined,
  ): Promise<EnrolmentReply> {
    const { state, config, log } = this.#term;
    const holder = state.keyHolders.get(publicKey) ?? minion;
    // A key outlives the file that it came with, and so does one that only a restored log has forgotten.
    const isKnown = state.keyHolders.has(publicKey) || this.#accounts.strangers.has(publicKey);
    if (refusal !== undefined && !isKnown) {
      recordStranger(this.#term, { action: "key.request", subject: minion, detail: refusal });
      return { state: "rejected", refusal };
    }
    if (holder !== minion) {
      log.warn(`Conflict: ${minion} asked to enrol with the key of ${holder}. It was denied.`);
      return { state: "denied" };
    }
    const autoAccept = config.current().settings.auto_accept && refusal === undefined;
    await this.#update(minion, (record) => {
      if (!record || isFree(record)) {
        if (!autoAccept && state.unacceptedCount >= MAX_UNACCEPTED) return undefined;
        log.info(`${minion} asked to join; its key is ${autoAccept ? "accepted" : "unaccepted"}.`);
        const waiting = waitingRecord(record, { minion, publicKey, exchangeKey });
        return autoAccept ? { ...waiting, state: "accepted", by: "auto_accept" } : waiting;
      }
      if (record.publicKey === publicKey) {
        return record.state === "unaccepted" && autoAccept
          ? { ...record, state: "accepted", by: "auto_accept" }
          : undefined;
      }
      if (
        record.denied.length >= MAX_DENIED_PER_ID ||
        record.denied.some((key) => key.publicKey === publicKey)
      )
        return undefined;
      log.warn(`Conflict: a second host claims the id ${minion} with another key. It was denied.`);
      return { ...record, denied: [...record.denied, { publicKey, exchangeKey }], by: minion };
    });
    return this.#turns.take(minion, async () => {
      const record = state.keys.get(minion)?.record;
      if (!record || record.state === "deleted") return { state: "full" };
      if (record.publicKey !== publicKey) return { state: "denied" };
      if (record.state !== "accepted") return { state: record.state };
      if (this.isSuspended(minion)) return { state: "suspended" };
      return { state: "accepted", jwt: await this.#sign(minion, record) };
    });
  }

  /** A new credential for an accepted minion. It takes its turn, or it could be younger than the key's revocation. */
  renew(minion: string): Promise<string | undefined> {
    return this.#turns.take(minion, async () => {
      const record = this.#term.state.keys.get(minion)?.record;
      return record?.state === "accepted" && !this.isSuspended(minion)
        ? this.#sign(minion, record)
        : undefined;
    });
  }

  async #sign(minion: string, { publicKey, revocations }: KeyRecord): Promise<string> {
    const all = [...revocations, ...this.#accounts.strangers.revocationsOf(publicKey)];
    await outwait(all, publicKey, this.#term.clock);
    return this.#term.authority.minionJwt(minion, publicKey);
  }

  isSuspended(minion: string): boolean {
    const until = this.#term.state.keys.get(minion)?.record.suspendedUntil;
    return until !== undefined && until > this.#term.now();
  }

  /** Voids the minion's credential, and gives it no other for a while. */
  async suspend(minion: string): Promise<void> {
    const changed = await this.#update(minion, (record) => {
      if (record?.state !== "accepted" || this.isSuspended(minion)) return undefined;
      this.#term.log.warn(
        `${minion} went past minion_event_rate, and is cut off for ${SUSPENSION_MS / 1000} s.`,
      );
      const revocations = withRevocation(record.revocations, record.publicKey, this.#term.clock);
      return { ...record, revocations, suspendedUntil: this.#term.now() + SUSPENSION_MS, by: FLOOD_GUARD };
    });
    if (changed) await this.#accounts.push();
  }

  #changed(
    record: KeyRecord | undefined,
    action: Action,
    publicKey: string,
    minion: string,
  ): KeyRecord | undefined {
    const denied = record?.denied.find((key) => key.publicKey === publicKey);
    if (!record || (!denied && (record.publicKey !== publicKey || record.state === "deleted")))
      return undefined;
    const others = record.denied.filter((key) => key !== denied);
    if (denied && action !== "accept") return { ...record, denied: others };
    const state = ({ accept: "accepted", reject: "rejected", delete: "deleted" } as const)[action];
    if (!denied && record.state === state) return undefined;
    const holder = this.#term.state.keyHolders.get(publicKey) ?? minion;
    if (holder !== minion)
      throw new RequestError(
        "refused",
        `That key of ${minion} already belongs to ${holder}. Delete ${holder} first.`,
      );
    const revocations =
      record.state === "accepted"
        ? withRevocation(record.revocations, record.publicKey, this.#term.clock)
        : record.revocations;
    const retired = record.state === "accepted" ? keyRetired(record, state) : record.retired;
    return { ...record, ...denied, state, denied: others, revocations, retired, suspendedUntil: undefined };
  }

  /** No signature vouches for a key that an admin brings, and one that gives no seal would fail every job. */
  #checkOffer({ minion, publicKey, exchangeKey }: Offer): Seal {
    const refusal = (problem: string): RequestError =>
      new RequestError("bad_request", `The key of ${JSON.stringify(minion)} can't be accepted: ${problem}.`);
    if (!isValidName(minion)) throw refusal(`an id must be ${NAME_RULE}`);
    if (!isUserKey(publicKey)) throw refusal("it is not a NATS user key");
    try {
      return this.#seals.with(minion, exchangeKey);
    } catch {
      throw refusal("its exchange key is not an X25519 public key");
    }
  }

  routes(): Route[] {
    const { state, followed, authority } = this.#term;
    return [
      route(listKeys, async () => {
        await followed.catchUpOnFacts();
        const keys = Array.from(state.keys).flatMap(([minion, { record }]) => [
          ...(record.state === "deleted"
            ? []
            : [{ minion, state: record.state, publicKey: record.publicKey }]),
          ...record.denied.map(({ publicKey }) => ({ minion, state: "denied" as const, publicKey })),
        ]);
        return {
          keys: keys
            .sort((a, b) => (a.minion < b.minion ? -1 : 1))
            .map((key) => ({ ...key, fingerprint: fingerprint(key.publicKey) })),
          masterFingerprint: fingerprint(authority.exchangeKey.publicKey),
        };
      }),
      route(changeKeys, async ({ action, keys }, caller) => {
        const { by, author } = authorshipOf(caller);
        await followed.catchUpOnFacts();
        const changed = new Set<string>();
        const change = async ({ minion, publicKey, exchangeKey }: (typeof keys)[number]): Promise<void> => {
          const offer = action === "accept" && exchangeKey && { minion, publicKey, exchangeKey };
          const seal = offer && this.#checkOffer(offer);
          const update = (): Promise<boolean> =>
            this.#update(
              minion,
              (before) => {
                const known = offer && isFree(before) ? waitingRecord(before, offer) : before;
                const record = this.#changed(known, action, publicKey, minion);
                return record && { ...record, by };
              },
              author,
            );
          if (await (offer ? this.#inTurnOf(publicKey, update) : update())) changed.add(minion);
          if (offer && seal) this.#seals.keep(minion, offer.exchangeKey, seal);
        };
        try {
          for (let at = 0; at < keys.length; at += CHANGES_AT_ONCE)
            await Promise.all(keys.slice(at, at + CHANGES_AT_ONCE).map(change));
        } finally {
          await this.#accounts.push();
        }
        return { changed: Array.from(changed).sort() };
      }),
    ];
  }
}
