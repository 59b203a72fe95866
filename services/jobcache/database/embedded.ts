import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { PGlite } from "@electric-sql/pglite";
import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient, sql } from "kysely";
import { SerialQueue } from "../../../libs/async/index.ts";
import { takeFileLock } from "../../../libs/host/system/index.ts";
import type { Database } from "./database.ts";

export class FolderInUseError extends Error {
  override name = "FolderInUseError";
}

/** PGlite doesn't guard its folder, and two processes in it would destroy it. */
export async function openEmbedded(folder: string): Promise<Database> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const lock = await takeFileLock(join(folder, "lock"), 0);
  if (!lock) throw new FolderInUseError(`another process has the embedded database in ${folder} open`);
  try {
    const engine = await startEngine(join(folder, "data"));
    const db = new Kysely<unknown>({ dialect: new PostgresDialect({ pool: poolOfOne(engine) }) });
    return {
      db,
      lead: async () => true,
      async tidy() {
        await sql`vacuum (analyze)`.execute(db);
        await sql`checkpoint`.execute(db);
      },
      close: () => engine.close().finally(() => lock.close()),
    };
  } catch (error) {
    await lock.close();
    throw error;
  }
}

async function startEngine(dataDir: string): Promise<PGlite> {
  const { PGlite } = await import("@electric-sql/pglite");
  if (!existsSync(dataDir)) {
    // Made aside, so that a kill leaves no half-made database behind.
    const unfinished = `${dataDir}.new`;
    await rm(unfinished, { recursive: true, force: true });
    await (await PGlite.create(unfinished)).close();
    await rename(unfinished, dataDir);
  }
  return PGlite.create(dataDir);
}

const BYTEA = 17;
/** PGlite's own conversion goes byte by byte, which takes minutes and gigabytes for a large return. */
const BYTES_AS_BUFFERS = {
  serializers: { [BYTEA]: (bytes: Buffer) => `\\x${bytes.toString("hex")}` },
  parsers: { [BYTEA]: (text: string) => Buffer.from(text.slice(2), "hex") },
};

/** PGlite is a single session, so its users take turns. */
function poolOfOne(engine: PGlite): PostgresPool {
  const users = new SerialQueue();
  const query = async (text: string, parameters: unknown[]) => ({
    rows: (await engine.query(text, parameters, BYTES_AS_BUFFERS)).rows,
  });
  return {
    connect: () =>
      new Promise((lend) =>
        users.run(() => new Promise<void>((release) => lend({ query, release } as PostgresPoolClient))),
      ),
    end: async () => undefined,
  };
}
