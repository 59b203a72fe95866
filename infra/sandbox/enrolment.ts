import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import {
  type BusConnection,
  connectToEnrol,
  enrol,
  formatCredential,
  type JoinFile,
  NKey,
  sealWithMaster,
} from "../../libs/bus/index.ts";
import type { BrineClient } from "../../libs/client/index.ts";
import { loadMinionConfig, minionPaths } from "../../libs/config/index.ts";
import { changeKeys, type EnrolmentReply } from "../../libs/protocol/index.ts";
import type { Layout } from "./layout.ts";

const AT_ONCE = 100;
const ATTEMPTS = 5;

/** Gives each member the join file, and has the key of each new one accepted: once, so a deleted key stays deleted. */
export async function enrolMembers(
  layout: Layout,
  ids: readonly string[],
  join: JoinFile,
  client: BrineClient,
): Promise<void> {
  const newcomers = ids.flatMap((id) => {
    const config = loadMinionConfig(layout.minionDir(id));
    const paths = minionPaths(config);
    mkdirSync(config.pkiDir, { recursive: true, mode: 0o700 });
    writeFileSync(paths.join, JSON.stringify(join), { mode: 0o600 });
    const marker = joinPath(layout.minionDir(id), ".accepted-once");
    if (existsSync(marker)) return [];
    if (!existsSync(paths.seed))
      writeFileSync(paths.seed, `${NKey.generate("user").seed}\n`, { mode: 0o600 });
    return [{ id, paths, marker, key: new NKey(readFileSync(paths.seed, "utf8").trim()) }];
  });
  if (newcomers.length === 0) return;
  const connection = await connectToEnrol(join.brokers[0] ?? "", join);
  try {
    for (let at = 0; at < newcomers.length; at += AT_ONCE) {
      const group = newcomers
        .slice(at, at + AT_ONCE)
        .map((member) => ({ ...member, ask: asker(connection, member, join) }));
      await Promise.all(group.map(({ ask }) => ask()));
      await client.ask(
        changeKeys,
        { action: "accept", keys: group.map(({ id, key }) => ({ minion: id, publicKey: key.publicKey })) },
        60_000,
      );
      await Promise.all(
        group.map(async ({ ask, key, paths, marker }) => {
          const { jwt } = await ask();
          if (jwt) writeFileSync(paths.credential, formatCredential({ jwt, key }), { mode: 0o600 });
          writeFileSync(marker, "");
        }),
      );
    }
  } finally {
    await connection.close();
  }
}

function asker(
  connection: BusConnection,
  { id, key }: { id: string; key: NKey },
  join: JoinFile,
): () => Promise<EnrolmentReply> {
  const seal = sealWithMaster(key, join);
  const ask = (attempt: number): Promise<EnrolmentReply> =>
    enrol(connection, id, key, seal).catch((error: unknown) =>
      attempt < ATTEMPTS ? ask(attempt + 1) : Promise.reject(error),
    );
  return () => ask(1);
}
