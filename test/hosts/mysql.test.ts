import { expect, test } from "vitest";
import { until } from "../support/commands.ts";
import { type TestHost, useHosts } from "../support/hosts/index.ts";
import type { TestMachine } from "../support/test-machine.ts";

const ODD = "o'dd`;\\";
const PASSWORD = `p'w\\ "ä" #; \\! touch /tmp/escaped`;

let host: TestHost;
let minion: TestMachine;
useHosts(async (network) => {
  host = await network.boot("db", { checkout: true, layer: "mariadb" });
  minion = await host.resident(network.shared);
  await until(() => sql("SELECT 1"), "MariaDB");
});

const sql = (text: string) => host.sh(["mariadb", "-NBre", text]);
const logsIn = async (user: string, password: string) =>
  (
    await host.run([
      "env",
      `MYSQL_PWD=${password}`,
      "mariadb",
      "--default-character-set=utf8mb4",
      `--user=${user}`,
      "-e",
      "DO 1",
    ])
  ).code === 0;

test("a user's name and password stay text, whatever the server's mode, and drift is repaired", async () => {
  await sql("SET GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'");
  const user = { name: ODD, password: PASSWORD };
  expect((await minion.converge("mysql_user.present", user)).changes).toEqual({ [ODD]: "Present" });
  await sql("SET GLOBAL sql_mode = DEFAULT");
  expect(await logsIn(ODD, PASSWORD)).toBe(true);
  expect(await minion.call("mysql.db_list", [], { connection_user: ODD, connection_pass: PASSWORD })).toEqual(
    ["information_schema"],
  );
  expect(await minion.call("mysql.verify_login", [ODD, "wrong"])).toBe(false);

  await minion.converge("mysql_user.present", {
    name: ODD,
    password_hash: await sql("SELECT PASSWORD('other')"),
  });
  expect(await logsIn(ODD, "other")).toBe(true);
  expect(JSON.stringify(await minion.call("mysql.user_grants", [ODD]))).not.toMatch(/\*[0-9A-F]{40}/);
  expect((await minion.converge("mysql_user.present", user)).changes).toEqual({ [ODD]: "Updated" });
  await minion.converge("mysql_user.absent", { name: ODD });
  expect(await host.sh("ls /tmp")).not.toMatch(/escaped|brine-/);
});

test("the other ways to log in", async () => {
  expect((await minion.state("mysql_user.present", { name: "open" })).comment).toContain(
    "allow_passwordless",
  );
  await minion.converge("mysql_user.present", { name: "open", allow_passwordless: true });
  expect(await logsIn("open", "")).toBe(true);
  await minion.converge("mysql_user.present", { name: "open", unix_socket: true });
  expect(await logsIn("open", "")).toBe(false);
  await minion.converge("mysql_user.present", { name: "open", unix_socket: true, password: "pw" });
  await minion.converge("mysql_user.present", { name: "open", allow_passwordless: true });
  expect((await minion.state("mysql_user.present", { name: "root", unix_socket: true })).changes).toEqual({});
  const debian = { connection_default_file: "/etc/mysql/debian.cnf" };
  expect(await minion.call("mysql.user_exists", ["open"], debian)).toBe(true);
});

test("databases", async () => {
  const name = "sh`op; x";
  await minion.converge("mysql_database.present", { name, character_set: "utf8" });
  const { changes } = await minion.converge("mysql_database.present", {
    name,
    character_set: "utf8mb4",
    collate: "utf8mb4_bin",
  });
  expect(changes).toEqual({
    character_set: { before: "utf8mb3", now: "utf8mb4" },
    collate: { before: "utf8mb3_general_ci", now: "utf8mb4_bin" },
  });
  expect(await minion.call("mysql.db_exists", ["sh_op%"])).toBe(false);
  await minion.converge("mysql_database.absent", { name });
});

test("grants", async () => {
  await sql("CREATE USER app@'%'; CREATE DATABASE my_db; CREATE TABLE my_db.t (a INT, b INT)");
  const grant = (given: string, database: string, more = {}) => ({
    name: "g",
    grant: given,
    database,
    user: "app",
    host: "%",
    ...more,
  });
  const held = async () => (await sql("SHOW GRANTS FOR app@'%'")).replaceAll(" TO `app`@`%`", "").split("\n");
  await minion.converge("mysql_grants.present", grant("select,insert", "my_db.*"));
  await minion.converge("mysql_grants.present", grant("UPDATE (a, B)", "my_db.t", { grant_option: true }));
  await minion.converge(
    "mysql_grants.present",
    grant("replication client", "*.*", { ssl_option: [{ SSL: true }, { X509: true }] }),
  );
  expect(await held()).toEqual([
    "GRANT BINLOG MONITOR ON *.* REQUIRE X509",
    "GRANT SELECT, INSERT ON `my\\_db`.*",
    expect.stringMatching(/^GRANT UPDATE \(`.`, `.`\) ON `my_db`.`t` WITH GRANT OPTION$/),
  ]);
  await minion.converge("mysql_grants.present", grant("delete", "my_db.*", { revoke_first: true }));
  expect(await held()).toContain("GRANT DELETE ON `my\\_db`.*");
  await minion.converge("mysql_grants.present", grant("all", "`my%`.*", { escape: false }));
  await minion.converge("mysql_grants.absent", grant("drop", "`my%`.*", { escape: false }));
  await minion.converge("mysql_grants.present", grant("ALL PRIVILEGES", "*.*"));
  for (const database of ["*.*", "my%.*", "my_db.*", "my_db.t"])
    await minion.converge("mysql_grants.absent", grant("all", database, { grant_option: true }));
  expect(await held()).toEqual(["GRANT USAGE ON *.* REQUIRE X509"]);
  for (const bad of ["select on *.* to root; --", "SELECT ON x"])
    expect((await minion.state("mysql_grants.present", grant(bad, "my_db.*"))).comment).toContain(
      "'grant' must be",
    );
  expect(
    (await minion.state("mysql_grants.present", grant("all", "*.*", { user: "unborn" }), true)).result,
  ).toBeNull();
});

test("queries", async () => {
  await sql("CREATE DATABASE q; CREATE TABLE q.t (v TEXT)");
  expect(
    await minion.call("mysql.query", [
      "q",
      "INSERT INTO t VALUES ('<a>\\t&\"'), ('NULL'), (NULL), (''); -- four",
    ]),
  ).toMatchObject({ "rows affected": 4 });
  expect(await minion.call("mysql.query", ["q", "SELECT v FROM t"])).toMatchObject({
    "rows returned": 4,
    columns: ["v"],
    results: [['<a>\t&"'], ["NULL"], [null], [""]],
  });
  await host.write(
    "/root/states/load.sql",
    "DELIMITER //\nCREATE PROCEDURE p() BEGIN SELECT 1; END//\nSELECT 7 AS n//\n",
  );
  await minion.converge("mysql_query.run_file", {
    name: "load",
    database: "q",
    query_file: "salt://load.sql",
    output: "/root/out",
    overwrite: false,
  });
  expect(await host.read("/root/out")).toBe("n:7\n");
  await minion.converge("mysql_query.run", {
    name: "n",
    database: "q",
    query: "SELECT 8 AS n",
    output: "grain",
    grain: "db",
    key: "k",
    overwrite: false,
  });
  expect(await minion.call("grains.get", ["db:k:results"])).toEqual([{ n: "8" }]);

  for (const query of ["CREATE USER x IDENTIFED IDENTIFIED BY 's3cret'", "\\! touch /tmp/escaped"]) {
    const failed = await minion.state("mysql_query.run", { name: "bad", database: "q", query });
    expect(failed.result).toBe(false);
    expect(failed.comment).not.toContain("s3cret");
  }
  expect(await host.sh("ls /tmp")).not.toContain("escaped");
});
