import { Migrator, sql } from "kysely";
import { VERSION } from "../../../libs/protocol/index.ts";
import { type Db, rowsOf, UnusableDatabaseError } from "./database.ts";
import { MIGRATIONS } from "./migrations.ts";
import { VIEWS, type View } from "./views.ts";

/** Throws if this program can't work with the database. Gives whether it has Brine's tables. */
export async function checkSchema(db: Db): Promise<boolean> {
  const [found] = await rowsOf(
    db,
    sql<{ encoding: string; migrated: boolean }>`
      select current_setting('server_encoding') as encoding,
        to_regclass('brine_private.migrations') is not null as migrated`,
  );
  if (found && !["UTF8", "SQL_ASCII"].includes(found.encoding)) {
    throw new UnusableDatabaseError(
      `The database's encoding is ${found.encoding}, which can't hold all text. Create one with ENCODING 'UTF8'.`,
    );
  }
  if (!found?.migrated) return false;
  const applied = await rowsOf(db, sql<{ name: string }>`select name from brine_private.migrations`);
  const unknown = applied.find(({ name }) => !Object.hasOwn(MIGRATIONS, name));
  if (unknown) {
    throw new UnusableDatabaseError(
      `The database's schema is newer than this program: Brine ${VERSION} doesn't know the migration ` +
        `"${unknown.name}". Upgrade brine-jobcache; nothing was changed.`,
    );
  }
  return applied.length > 0;
}

/** Gives whether any migration was due. */
async function migrateTables(db: Db): Promise<boolean> {
  // The migrator waits for an advisory lock, which any role could hold, so it runs only when it must.
  if (await checkSchema(db)) {
    const applied = await rowsOf(db, sql`select from brine_private.migrations`);
    if (applied.length === Object.keys(MIGRATIONS).length) return false;
  }
  const { error, results = [] } = await new Migrator({
    db,
    provider: { getMigrations: async () => MIGRATIONS },
    migrationTableSchema: "brine_private",
    migrationTableName: "migrations",
    migrationLockTableName: "migration_lock",
  }).migrateToLatest();
  if (error) throw error;
  return results.length > 0;
}

/** Brings the tables up to date, and the views with them. */
export async function migrate(db: Db): Promise<void> {
  const hasChanged = await migrateTables(db);
  await sql`insert into brine_private.cursor select where not exists (select from brine_private.cursor)
    on conflict do nothing`.execute(db);
  // An earlier release stores whatever id a minion claims.
  await sql`update brine_private.grains set grains = grains || jsonb_build_object('id', minion)
    where grains ->> 'id' <> minion`.execute(db);
  // Replacing a view waits for its readers and holds up later ones, so it is done only when needed.
  if (!hasChanged && (await hasEveryColumn(db))) return;
  await db.transaction().execute(async (tx) => {
    await sql`lock table brine_private.migration_lock`.execute(tx);
    await sql`create schema if not exists brine`.execute(tx);
    for (const [name, view] of Object.entries(VIEWS)) await defineView(tx, name, view);
  });
}

async function hasEveryColumn(db: Db): Promise<boolean> {
  const rows = await rowsOf(
    db,
    sql<{ name: string }>`
      select table_name || '.' || column_name as name from information_schema.columns where table_schema = 'brine'`,
  );
  const present = new Set(rows.map(({ name }) => name));
  return Object.entries(VIEWS).every(([name, { columns }]) =>
    Object.keys(columns).every((column) => present.has(`${name}.${column}`)),
  );
}

async function defineView(db: Db, name: string, { about, from, columns }: View): Promise<void> {
  const view = sql.id("brine", name);
  const selected = Object.entries(columns).map(([column, spec]) =>
    typeof spec === "string" ? sql.id(column) : sql`${sql.raw(spec[1])} as ${sql.id(column)}`,
  );
  await sql`create or replace view ${view} as select ${sql.join(selected)} from ${sql.raw(from)}`.execute(db);
  await sql`comment on view ${view} is ${sql.lit(about)}`.execute(db);
  for (const [column, spec] of Object.entries(columns)) {
    const comment = typeof spec === "string" ? spec : spec[0];
    await sql`comment on column ${view}.${sql.id(column)} is ${sql.lit(comment)}`.execute(db);
  }
}
