import { type MasterConfig, masterPaths } from "../../../libs/config/index.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
import { type Database, type Db, messageOf, UnusableDatabaseError } from "./database.ts";
import { openEmbedded } from "./embedded.ts";
import { openPostgres } from "./postgres.ts";

export function openDatabase(config: MasterConfig): Promise<Database> {
  const url = config.settings.postgres;
  return url === undefined ? openEmbedded(masterPaths(config).embeddedDatabase) : openPostgres(url);
}

/** For a command, which reports an outage where the service would wait it out. */
export async function withDatabase<T>(config: MasterConfig, work: (db: Db) => Promise<T>): Promise<T> {
  const database = await openDatabase(config);
  try {
    return await work(database.db);
  } catch (error) {
    if (error instanceof RequestError || error instanceof UnusableDatabaseError) throw error;
    throw databaseDown(describeProblem(error, config));
  } finally {
    await database.close();
  }
}

export function databaseDown(problem: string): RequestError {
  return new RequestError(
    "unavailable",
    `The job history's database is down (${problem}). Jobs still run, and will be recorded once it is back.`,
  );
}

/** A failure as it may be logged or sent: its message alone, without the password of the URL. */
export function describeProblem(error: unknown, config: MasterConfig): string {
  let text = messageOf(error);
  const url = config.settings.postgres ?? "";
  for (const pattern of [/^\w+:\/\/[^:/]*:(.+)@/s, /[?&]password=([^&]+)/]) {
    const password = pattern.exec(url)?.[1];
    if (password) text = text.replaceAll(password, "***");
  }
  return text;
}
