import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { inLanes } from "../../libs/async/index.ts";
import type { Authority } from "../../libs/authority/index.ts";
import {
  type BusConnection,
  connectToEnrol,
  enrol,
  exchangeKeyOf,
  formatCredential,
  type JoinFile,
  NKey,
  sealWithMaster,
} from "../../libs/bus/index.ts";
import type { BrineClient } from "../../libs/client/index.ts";
import { changeKeys, type EnrolmentReply } from "../../libs/protocol/index.ts";

const GROUP_SIZE = 250;
/** While the master works on one group, the keys of another are made. */
const GROUPS_AT_ONCE = 3;
const ACCEPT_WITHIN_MS = 60_000;
const ATTEMPTS = 5;

/** A member whose key the sandbox has yet to accept. It does so once, so a deleted key stays deleted. */
export interface Newcomer {
  readonly id: string;
  readonly paths: { readonly seed: string; readonly credential: string };
  markAccepted(): void;
}

/** Has each newcomer ask to join, as a host does, accepts its key, and stores its credential. */
export async function enrolAll(
  newcomers: Iterable<Newcomer>,
  join: JoinFile,
  client: BrineClient,
): Promise<void> {
  for (const group of inGroups(newcomers)) {
    const connection = await connectToEnrol(join.brokers[0] ?? "", join);
    try {
      const asking = group.map((member) => ({ member, ask: asker(connection, member.id, member.key, join) }));
      await Promise.all(asking.map(({ ask }) => ask()));
      const keys = group.map(({ id, key }) => ({ minion: id, publicKey: key.publicKey }));
      await client.ask(changeKeys, { action: "accept", keys }, ACCEPT_WITHIN_MS);
      await Promise.all(asking.map(async ({ member, ask }) => finish(member, (await ask()).jwt)));
    } finally {
      await connection.close();
    }
  }
}

/**
 * Accepts the keys before their hosts have asked, which takes one event each and no exchange of signatures, and
 * signs their credentials. Gives those whose id already has a key.
 */
export async function admitAll(
  newcomers: Iterable<Newcomer>,
  authority: Authority,
  client: BrineClient,
): Promise<Newcomer[]> {
  const left: Newcomer[] = [];
  await inLanes(GROUPS_AT_ONCE, inGroups(newcomers), async (group) => {
    const keys = group.map(({ id, key }) => ({
      minion: id,
      publicKey: key.publicKey,
      exchangeKey: exchangeKeyOf(key).publicKey,
    }));
    const changed = new Set(
      (await client.ask(changeKeys, { action: "accept", keys }, ACCEPT_WITHIN_MS)).changed,
    );
    await Promise.all(
      group.map(async (member) => {
        if (changed.has(member.id))
          finish(member, await authority.minionJwt(member.id, member.key.publicKey));
        else left.push(member);
      }),
    );
  });
  return left;
}

type Keyed = Newcomer & { readonly key: NKey };

function* inGroups(newcomers: Iterable<Newcomer>): Generator<Keyed[]> {
  const group: Keyed[] = [];
  for (const newcomer of newcomers)
    if (group.push({ ...newcomer, key: keyAt(newcomer.paths.seed) }) === GROUP_SIZE) yield group.splice(0);
  if (group.length > 0) yield group;
}

function finish({ key, paths, markAccepted }: Keyed, jwt: string | undefined): void {
  if (jwt) writeFileSync(paths.credential, formatCredential({ jwt, key }), { mode: 0o600 });
  markAccepted();
}

function keyAt(path: string): NKey {
  if (existsSync(path)) return new NKey(readFileSync(path, "utf8").trim());
  const key = NKey.generate("user");
  writeFileSync(path, `${key.seed}\n`, { mode: 0o600 });
  return key;
}

function asker(connection: BusConnection, id: string, key: NKey, join: JoinFile) {
  const seal = sealWithMaster(key, join);
  const ask = (attempt: number): Promise<EnrolmentReply> =>
    enrol(connection, id, key, seal).catch((error: unknown) =>
      attempt < ATTEMPTS ? ask(attempt + 1) : Promise.reject(error),
    );
  return () => ask(1);
}
