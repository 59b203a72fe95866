import { expect, test } from "vitest";
import { until } from "../support/commands.ts";
import { type TestHost, useHosts } from "../support/hosts/index.ts";
import type { TestMachine } from "../support/test-machine.ts";

const ODD = `o'dd "na\\me"; --:x`;
const PASSWORD = `p'w\\ "ä" :x; \\! touch /tmp/escaped`;

let host: TestHost;
let minion: TestMachine;
useHosts(async (network) => {
  host = await network.boot("db", { checkout: true, layer: "postgresql" });
  minion = await host.resident(network.shared);
  // Debian's Perl wrapper would take most of this file's time.
  await host.sh("ln -s /usr/lib/postgresql/*/bin/psql /usr/local/bin/");
  await until(() => sql("SELECT 1"), "PostgreSQL");
});

const sql = (text: string, database = "postgres") =>
  host.sh(["runuser", "-u", "postgres", "--", "env", "-C/", "psql", "-qAt", "-d", database, "-c", text]);
const logsIn = async (user: string, password: string) =>
  (
    await host.run([
      "env",
      `PGPASSWORD=${password}`,
      "psql",
      "-h127.0.0.1",
      `-U${user}`,
      "-c",
      "",
      "postgres",
    ])
  ).code === 0;

test("a user's name and password stay text, and drift in either is repaired", async () => {
  const user = {
    name: ODD,
    password: PASSWORD,
    createdb: true,
    groups: "readers",
    valid_until: "2999-01-02",
  };
  await minion.converge("postgres_group.present", { name: "readers" });
  expect((await minion.converge("postgres_user.present", user)).changes).toEqual({ [ODD]: "Present" });
  expect(await logsIn(ODD, PASSWORD)).toBe(true);

  const quoted = `"${ODD.replaceAll('"', '""')}"`;
  await sql(
    `ALTER ROLE ${quoted} NOCREATEDB PASSWORD 'other' VALID UNTIL 'infinity'; REVOKE readers FROM ${quoted}`,
  );
  expect((await minion.converge("postgres_user.present", user)).changes).toEqual({
    [ODD]: { createdb: true, password: true, groups: ["readers"], valid_until: "2999-01-02" },
  });
  expect(await logsIn(ODD, PASSWORD)).toBe(true);
  expect(await minion.call("postgres.role_get", ["readers"])).toMatchObject({
    "can login": false,
    groups: [],
  });
  expect(await host.sh("ls /tmp; cat /var/log/postgresql/*")).not.toContain("escaped");
  await minion.converge("postgres_user.absent", { name: ODD });
});

test("a hash that the server or Salt made is kept, unless another kind is asked for", async () => {
  await sql("CREATE USER scram PASSWORD 'ﬁne'; SET password_encryption = md5; CREATE USER old PASSWORD 'pw'");
  const reports = await minion.run([
    ["postgres_user.present", { name: "scram", password: "ﬁne" }],
    ["postgres_user.present", { name: "old", password: "pw" }],
    ["postgres_user.present", { name: "old", default_password: "unused" }],
  ]);
  expect(reports).toMatchObject(Array(3).fill({ result: true, comment: expect.stringContaining("already") }));
  await minion.converge("postgres_user.present", { name: "old", password: "pw", encrypted: "scram-sha-256" });
  expect(await logsIn("old", "pw")).toBe(true);

  const overTcp = { host: "127.0.0.1", user: "old" };
  expect(await minion.call("postgres.db_exists", ["postgres"], { ...overTcp, password: "pw" })).toBe(true);
  const refused = await minion.state(
    "postgres_user.present",
    { name: "x", db_host: "127.0.0.1", db_user: "old", db_password: "s3cret" },
    true,
  );
  expect(refused).toMatchObject({ result: false, comment: expect.stringContaining("authentication failed") });
  expect(refused.comment).not.toContain("s3cret");
});

test("a database with its tablespace, schema, extension and language", async () => {
  await sql("CREATE USER shop; CREATE USER heir");
  await host.sh("install -d -o postgres /srv/fast");
  const space = { name: "fast", directory: "/srv/fast/", owner: "shop" };
  await minion.converge("postgres_tablespace.present", space);
  const tuned = await minion.converge("postgres_tablespace.present", {
    ...space,
    options: { seq_page_cost: 1.5 },
  });
  expect(tuned.changes).toEqual({ fast: { options: { seq_page_cost: 1.5 } } });

  const database = {
    name: "my-shop",
    owner: "shop",
    encoding: "utf-8",
    template: "template0",
    tablespace: "fast",
  };
  await minion.converge("postgres_database.present", database);
  expect(await minion.state("postgres_database.present", { ...database, encoding: "LATIN1" })).toMatchObject({
    result: false,
    comment: expect.stringContaining("Encoding is UTF8"),
  });
  const inside = { maintenance_db: "my-shop" };
  await minion.converge("postgres_schema.present", { name: "extras", dbname: "my-shop" });
  await minion.converge("postgres_schema.present", { name: "extras", dbname: "my-shop", owner: "shop" });
  await minion.converge("postgres_extension.present", { name: "uuid-ossp", ...inside });
  const moved = await minion.converge("postgres_extension.present", {
    name: "uuid-ossp",
    schema: "extras",
    ...inside,
  });
  expect(moved.changes).toEqual({ "uuid-ossp": "Upgraded" });

  await sql(
    "CREATE TABLE t (id serial); CREATE SEQUENCE s; CREATE FUNCTION f(int) RETURNS int RETURN 1",
    "my-shop",
  );
  await minion.converge("postgres_database.present", { name: "my-shop", owner: "heir", owner_recurse: true });
  const owners = `SELECT relowner::regrole FROM pg_class WHERE relnamespace = 'public'::regnamespace
    UNION SELECT proowner::regrole FROM pg_proc WHERE proname = 'f'`;
  expect(await sql(owners, "my-shop")).toBe("heir");

  await minion.converge("postgres_language.absent", { name: "plpgsql", ...inside });
  await minion.converge("postgres_language.present", { name: "plpgsql", ...inside });
  expect((await minion.state("postgres_schema.absent", { name: "extras", dbname: "my-shop" })).result).toBe(
    false,
  );
  await minion.converge("postgres_extension.absent", { name: "uuid-ossp", ...inside });
  await minion.converge("postgres_schema.absent", { name: "extras", dbname: "my-shop" });
  await minion.converge("postgres_database.absent", { name: "my-shop" });
  await minion.converge("postgres_tablespace.absent", { name: "fast" });
});

test("privileges on each kind of object", async () => {
  await sql(
    `CREATE USER app; CREATE ROLE staff; CREATE TABLE "A b" (id serial); CREATE FUNCTION g(int) RETURNS int RETURN 1`,
  );
  const grant = (object_type: string, object_name: string, ...privileges: string[]) => ({
    name: "app",
    object_type,
    object_name,
    privileges,
  });
  const tables = grant("table", "ALL", "select", "INSERT");
  await minion.converge("postgres_privileges.present", tables);
  await sql("CREATE TABLE later ()");
  await minion.converge("postgres_privileges.present", tables);
  expect(await sql("SELECT has_table_privilege('app', 'later', 'INSERT')")).toBe("t");
  await minion.converge("postgres_privileges.present", {
    ...grant("table", "A b", "SELECT"),
    grant_option: true,
  });
  expect(await minion.call("postgres.privileges_list", ["A b", "table"])).toHaveProperty("app", {
    SELECT: true,
    INSERT: false,
  });

  const others = [
    grant("sequence", "A b_id_seq", "USAGE"),
    grant("function", "g(integer)", "EXECUTE"),
    grant("schema", "public", "ALL"),
    grant("database", "postgres", "CREATE"),
    grant("tablespace", "pg_default", "CREATE"),
    grant("language", "plpgsql", "USAGE"),
    grant("group", "staff"),
  ];
  for (const [fun, word] of [
    ["present", "Present"],
    ["absent", "Absent"],
  ]) {
    const reports = await minion.run(others.map((given) => [`postgres_privileges.${fun}`, given]));
    expect(reports).toMatchObject(others.map(() => ({ result: true, changes: { app: word } })));
  }
  await minion.converge("postgres_privileges.absent", {
    ...grant("database", "template1", "ALL"),
    name: "public",
  });
  expect(await sql("SELECT has_database_privilege('app', 'template1', 'CONNECT')")).toBe("f");
  expect(
    (await minion.state("postgres_privileges.present", grant("table", "later", "SELECT; DROP"))).comment,
  ).toContain("must be ALL");
});

test("a grant that the server only warns of is a failure", async () => {
  await sql("CREATE USER weak PASSWORD 'pw'; CREATE TABLE guarded (); GRANT SELECT ON guarded TO weak");
  const request = { name: "weak", object_type: "table", object_name: "guarded", privileges: ["DELETE"] };
  const report = await minion.state("postgres_privileges.present", {
    ...request,
    db_host: "127.0.0.1",
    db_user: "weak",
    db_password: "pw",
  });
  expect(report).toMatchObject({ result: false, comment: expect.stringContaining("still differs") });
});

test("a query's rows come back as text, and its errors as errors", async () => {
  expect(
    await minion.call("postgres.psql_query", [`SELECT E'a,"b"\\nc' AS "x y", NULL AS n, 1 AS one;`]),
  ).toEqual([{ "x y": 'a,"b"\nc', n: "", one: "1" }]);
  await expect(minion.call("postgres.psql_query", ["SELECT 1 \\! touch /tmp/escaped"])).rejects.toThrow(
    "syntax error",
  );
});

test("test mode waits for a database or server that is still to come", async () => {
  const schema = { name: "s", dbname: "unborn" };
  const user = { name: "u", db_port: 1 };
  const states: [string, Record<string, unknown>][] = [
    ["postgres_schema.present", schema],
    ["postgres_user.absent", user],
  ];
  expect(await minion.run(states, true)).toMatchObject([{ result: null }, { result: null }]);
  expect(await minion.run(states)).toMatchObject([{ result: false }, { result: false }]);
});

test("clusters and data folders", async () => {
  const cluster = {
    name: "second",
    version: await host.sh("ls /usr/lib/postgresql"),
    port: 5444,
    data_checksums: true,
  };
  await minion.converge("postgres_cluster.present", cluster);
  expect((await minion.state("postgres_cluster.present", { ...cluster, port: 5445 })).result).toBe(false);
  await minion.converge("postgres_cluster.absent", { name: "second", version: cluster.version });
  await minion.converge("postgres_initdb.present", {
    name: "/var/lib/postgresql/own",
    password: PASSWORD,
    auth: "scram-sha-256",
    locale: "C",
  });
  expect(await host.sh("grep -c '^local.*scram' /var/lib/postgresql/own/pg_hba.conf")).toBe("2");
});
