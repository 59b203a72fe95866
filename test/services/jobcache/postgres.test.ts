import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { rowsOf } from "../../../services/jobcache/database/database.ts";
import { OTHER_CLAIMANTS, PLAIN_LOCK } from "../../../services/jobcache/database/lead.ts";
import { openPostgres } from "../../../services/jobcache/database/postgres.ts";
import { serversIn } from "../../../services/jobcache/database/postgres-url.ts";
import { migrate } from "../../../services/jobcache/database/schema.ts";
import { until } from "../../support/commands.ts";
import { query, TestPostgres, withLogin } from "../../support/postgres.ts";

/** The first has no TLS, and is read-only in the tests of URLs. */
let plain: TestPostgres;
let secure: TestPostgres;
const folder = mkdtempSync(join(tmpdir(), "brine-tls-"));

/** Self-signed, so it is its own authority. */
function certificate(name: string): string {
  const options =
    "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=db -addext subjectAltName=DNS:localhost";
  const files = ["-keyout", `${name}.key`, "-out", `${name}.crt`];
  execFileSync("openssl", [...options.split(" "), ...files], { cwd: folder, stdio: "pipe" });
  return join(folder, name);
}

beforeAll(async () => {
  [plain, secure] = await Promise.all([TestPostgres.create(), TestPostgres.create()]);
  const [own] = ["own", "other"].map(certificate);
  const [{ data_directory }] = await query(secure.url, "show data_directory");
  const { uid, gid } = statSync(data_directory);
  chmodSync(folder, 0o755);
  chownSync(`${own}.key`, uid, gid);
  for (const setting of [`ssl_cert_file = '${own}.crt'`, `ssl_key_file = '${own}.key'`, "ssl = on"])
    await query(secure.url, `alter system set ${setting}`);
  await query(secure.url, `alter role brine password '${new URL(plain.url).password}'`);
  await secure.stop();
  await secure.start();
});
afterAll(async () => {
  await Promise.all([plain?.remove(), secure?.remove()]);
  rmSync(folder, { recursive: true });
});

async function open(url: string, frozenAfterMs?: number) {
  const database = await openPostgres(url, frozenAfterMs);
  onTestFinished(() => database.close());
  return database;
}

async function session(url: string): Promise<pg.Client> {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

describe("the lead", () => {
  test("can't be taken, or held up, by Grafana's role, which has limits", async () => {
    const url = await plain.createDatabase();
    const { db, lead } = await open(url);
    await migrate(db);
    await query(url, readFileSync(new URL("../../../infra/grafana/reader.sql", import.meta.url), "utf8"));
    await query(url, "alter role brine_reader password 'reading'");
    const reader = await session(withLogin(url, "brine_reader", "reading"));
    expect((await reader.query("show statement_timeout")).rows).toEqual([{ statement_timeout: "30s" }]);
    for (const refused of ["create temporary table t ()", "begin; lock brine.jobs in share mode"]) {
      await expect(reader.query(refused)).rejects.toThrow("permission denied");
      await reader.query("rollback");
    }
    // The plain lock, a claim, and the lock of kysely's migrator.
    for (const key of [PLAIN_LOCK, `${0x6272696e}, 1`, "3853314791062309107", "3853314791062309000"])
      await reader.query(`select pg_advisory_lock(${key})`);
    await reader.query("begin; select from brine.jobs, brine.projection, brine.minions");
    expect(await query(url, OTHER_CLAIMANTS)).toHaveLength(0);
    expect(await lead()).toBe(true);
    await migrate(db);
    expect(await query(url, OTHER_CLAIMANTS)).not.toHaveLength(0);
    expect(await (await open(url)).lead()).toBe(false);
  });

  test("is respected by, and respects, a jobcache that knows only the plain lock", async () => {
    const url = await plain.createDatabase();
    const [older, { lead }] = [await session(url), await open(url)];
    const olderLeads = async () =>
      (await older.query(`select pg_try_advisory_lock(${PLAIN_LOCK}) as held`)).rows[0].held;
    expect([await olderLeads(), await lead()]).toEqual([true, false]);
    await older.query("select pg_advisory_unlock_all()");
    expect([await lead(), await olderLeads()]).toEqual([true, false]);
  });

  test("goes to at most one of those that ask at once", async () => {
    const url = await plain.createDatabase();
    const rivals = await Promise.all([1, 2, 3, 4].map(() => open(url)));
    for (let round = 0; round < 20; round++) {
      const leads = await Promise.all(rivals.map(({ lead }) => lead()));
      expect(leads.filter(Boolean).length).toBeLessThan(2);
    }
  });

  test("is lost by a jobcache that stops confirming it", async () => {
    const url = await plain.createDatabase();
    const [frozen, standby] = [await open(url, 300), await open(url)];
    expect(await frozen.lead()).toBe(true);
    await until(standby.lead);
    await expect(frozen.lead()).rejects.toThrow();
  });
});

describe("a URL", () => {
  const portOf = (server: TestPostgres): number => Number(new URL(server.url).port);

  async function reached(hosts: string, parameters: string) {
    const password = new URL(plain.url).password;
    const { db } = await open(
      `postgres://brine:${password}@${hosts}/postgres?${parameters.replace("FOLDER", folder)}`,
    );
    return (
      await rowsOf(
        db,
        sql`select inet_server_port() as port, ssl from pg_stat_ssl where pid = pg_backend_pid()`,
      )
    )[0];
  }

  test.each([
    ["127.0.0.1", "", true],
    ["127.0.0.1", "sslmode=disable", false],
    ["127.0.0.1", "sslmode=allow", false],
    ["127.0.0.1", "sslmode=prefer", true],
    ["127.0.0.1", "sslmode=require", true],
    ["127.0.0.1", "sslmode=require&sslrootcert=FOLDER/other.crt", /self-signed/],
    ["127.0.0.1", "sslmode=verify-ca&sslrootcert=FOLDER/own.crt", true],
    ["127.0.0.1", "sslmode=verify-ca&sslrootcert=FOLDER/other.crt", /self-signed/],
    ["127.0.0.1", "sslmode=verify-ca", /self-signed/],
    ["127.0.0.1", "sslmode=verify-full&sslrootcert=FOLDER/own.crt", /does not match/],
    ["localhost", "sslmode=verify-full&sslrootcert=FOLDER/own.crt", true],
    ["localhost", "sslmode=verify-full", /self-signed/],
    ["localhost", "sslrootcert=system", /self-signed/],
    ["localhost", "sslrootcert=FOLDER/other.crt", /self-signed/],
    ["localhost", "ssl=true", /self-signed/],
    ["localhost", "sslmode=verify", /can't use sslmode=verify .* verify-full/],
  ])("to a server with TLS at %s, with %j, gives %s", async (host, parameters, expected) => {
    const reaching = reached(`${host}:${portOf(secure)}`, parameters);
    if (expected instanceof RegExp) await expect(reaching).rejects.toThrow(expected);
    else expect((await reaching).ssl).toBe(expected);
  });

  test("does without TLS only where it may", async () => {
    const host = `127.0.0.1:${portOf(plain)}`;
    expect((await reached(host, "sslmode=prefer")).ssl).toBe(false);
    await expect(reached(host, "sslmode=require")).rejects.toThrow("does not support SSL");
  });

  test("with several hosts reaches the first that fits", async () => {
    await query(plain.url, "alter role brine in database postgres set default_transaction_read_only = on");
    const ports = [await freePort(), portOf(plain), portOf(secure)];
    const hosts = ports.map((port) => `127.0.0.1:${port}`);
    const writable = "target_session_attrs=read-write";
    expect((await reached(hosts.join(), "")).port).toBe(ports[1]);
    expect((await reached(hosts.join(), writable)).port).toBe(ports[2]);
    const inQuery = `host=127.0.0.1,127.0.0.1,127.0.0.1&port=${ports}&${writable}`;
    expect((await reached("", inQuery)).port).toBe(ports[2]);
    await expect(reached(hosts.slice(0, 2).join(), writable)).rejects.toThrow(/ECONNREFUSED.*doesn't fit/);
  });

  test("names hosts in each of libpq's ways, and is known to verify nothing", () => {
    const read = (rest: string) => serversIn(`postgres://ann:p@ss@${rest}`, { HOME: folder });
    expect(read("[::1]:1,%2Frun,db/brine").hosts.map(({ name }) => name)).toEqual([
      "::1:1",
      "/run:5432",
      "db:5432",
    ]);
    const modes = ["prefer", "require", "require&sslrootcert=ca", "verify-ca", "disable"];
    expect(modes.filter((mode) => read(`db?sslmode=${mode}`).trustsAnyCertificate)).toEqual([
      "prefer",
      "require",
    ]);
  });
});
