import { subjectOf, subjects } from "../../../libs/protocol/index.ts";
import { claimsOf } from "../papers.ts";
import { JetStream } from "./jetstream.ts";
import { hasWildcard, subjectMatches } from "./subjects.ts";

const PING_MS = 7000;
const PINGS_MISSED = 2;
const NO_RESPONDERS = { data: Buffer.alloc(0), headers: { code: 503, get: () => "" } };

/** One run of nats-server, as far as Brine can tell: subjects, accounts, advisories and the system API. */
export class Broker {
  readonly process;
  readonly info;
  readonly jetStream: JetStream;
  readonly #store;
  readonly #links = new Map();
  readonly #exact = new Map<string, Set<object>>();
  readonly #wild = new Set();
  #lastCid = 0;

  /** `store` is what lies on its disk. */
  constructor(host, store) {
    this.process = host.spawn();
    this.info = { server_id: `N${this.process.platform.random.id().toUpperCase()}`, version: "2.15.1" };
    this.#store = store;
    this.jetStream = new JetStream(this, store);
    this.#pingLater();
  }

  holds(link): boolean {
    return this.#links.has(link);
  }

  #isRevoked({ account, sub, iat }): boolean {
    const revocations = this.#store.revocations[account] ?? {};
    return iat <= Math.max(revocations[sub] ?? -1, revocations["*"] ?? -1);
  }

  admit(link): boolean {
    const claims = claimsOf(link.options.credential.jwt);
    if (this.#isRevoked(claims)) return false;
    link.cid = ++this.#lastCid;
    this.#links.set(link, { claims, missed: 0, interests: new Set() });
    this.#advise(subjects.connect, link, claims);
    return true;
  }

  drop(link, reason: string): void {
    const held = this.#links.get(link);
    if (!held) return;
    for (const interest of held.interests) this.removeInterest(interest);
    this.#links.delete(link);
    link.hangUp(this.process);
    this.#advise(subjects.disconnect, link, held.claims, reason);
  }

  #advise(subject: string, link, claims, reason?: string): void {
    if (claims.account !== "edge") return;
    const client = { id: link.cid, user: claims.sub, name: link.options.name, host: link.client.host.name };
    this.publish(subject, { server: { id: this.info.server_id }, client, reason });
  }

  #pingLater(): void {
    this.process.platform.clock.after(PING_MS, () => {
      for (const [link, held] of this.#links) {
        held.missed = link.client.isResponsive && !link.client.host.isCutOff ? 0 : held.missed + 1;
        if (held.missed > PINGS_MISSED) this.drop(link, "Stale Connection");
      }
      this.#pingLater();
    });
  }

  addInterest(interest): void {
    this.#links.get(interest.link).interests.add(interest);
    if (!interest.once && hasWildcard(interest.subject)) this.#wild.add(interest);
    else this.#exact.set(interest.subject, (this.#exact.get(interest.subject) ?? new Set()).add(interest));
  }

  removeInterest(interest): void {
    this.#links.get(interest.link)?.interests.delete(interest);
    this.#wild.delete(interest);
    const others = this.#exact.get(interest.subject);
    if (others?.delete(interest) && others.size === 0) this.#exact.delete(interest.subject);
  }

  /** Gives whether anyone listens. */
  deliver(subject: string, message): boolean {
    const found = Array.from(this.#exact.get(subject) ?? []);
    if (!subject.startsWith("_INBOX."))
      for (const interest of this.#wild) if (subjectMatches(interest.subject, subject)) found.push(interest);
    for (const interest of found) {
      if (interest.once) this.removeInterest(interest);
      interest.deliver(message);
    }
    return found.length > 0;
  }

  publish(subject: string | undefined, json: object): void {
    if (subject) this.route({ subject, data: Buffer.from(JSON.stringify(json)) });
  }

  route(message, from?): void {
    const { subject, reply } = message;
    if (subject.startsWith("$SYS.")) this.publish(reply, this.#answerSystem(message));
    const isTaken = subject.startsWith("$SYS.") || this.jetStream.take(message, from);
    if (!this.deliver(subject, message) && !isTaken && reply) this.deliver(reply, NO_RESPONDERS);
  }

  #answerSystem({ subject, data, reply }): object {
    const { server_id: id, version: ver } = this.info;
    const server = { id, name: "broker", ver };
    if (subject === "$SYS.REQ.SERVER.PING") return { server };
    if (subject === "$SYS.REQ.CLAIMS.UPDATE") {
      const { account, revocations } = claimsOf(String(data));
      this.#store.revocations = { ...this.#store.revocations, [account]: revocations };
      for (const [link, { claims }] of this.#links)
        if (this.#isRevoked(claims)) this.drop(link, "Authentication Revoked");
      return {};
    }
    if (!subject.endsWith(".CONNZ")) throw new Error(`The simulated broker doesn't know ${subject}.`);
    if (subject !== `$SYS.REQ.SERVER.${id}.CONNZ`) this.deliver(reply, NO_RESPONDERS);
    const { offset = 0, limit = 1, cid: only, auth, subscriptions } = JSON.parse(String(data));
    const connections = Array.from(this.#links)
      .filter(([{ cid }, { claims }]) => claims.account === "edge" && (only ?? cid) === cid)
      .map(([{ cid, options, client }, { claims }]) => {
        const subscriptions_list =
          !subscriptions || claims.name === "enrolment" ? [] : [subjectOf("command", claims.name)];
        return {
          cid,
          name: options.name,
          ip: client.host.name,
          authorized_user: auth ? claims.sub : undefined,
          subscriptions_list,
        };
      });
    return { data: { total: connections.length, connections: connections.slice(offset, offset + limit) } };
  }
}
