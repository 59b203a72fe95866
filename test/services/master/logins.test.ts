import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync } from "node:fs";
import { userInfo } from "node:os";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { loadMasterConfig } from "../../../libs/config/index.ts";
import { AttemptLimits } from "../../../services/master/logins/attempts.ts";
import { policyOf } from "../../../services/master/policy/index.ts";
import { until } from "../../support/commands.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

const folder = new ScratchFolder();
afterAll(() => folder.remove());

/** The backend's check, under a master config with these keys. */
function checkOf(backend, settings = {}, options = {}) {
  const keys = Object.entries(settings).map(([key, value]) => [`auth.${backend}.${key}`, value]);
  folder.write(
    "master",
    JSON.stringify({ external_auth: { [backend]: options }, ...Object.fromEntries(keys) }),
  );
  const config = loadMasterConfig(folder.dir);
  expect(config.warnings).toEqual([]);
  return policyOf(config).authenticators.get(backend).check;
}

test.for([
  ["file", {}, {}, "^filename: It must name the file"],
  ["file", {}, { "^filename": "x", "^filetype": "htpasswd" }, "only the type text"],
  ["file", {}, { "^filename": "x", "^realm": "x" }, "^realm: Brine has no such setting"],
  ["pam", { service: "../x" }, {}, "auth.pam.service"],
  ["ldap", {}, {}, "nothing says which entry"],
  ["ldap", { anonymous: true, filter: "uid=ann" }, {}, "must hold {{ username }}"],
  ["ldap", { binddn: "uid={{ username | lower }}" }, {}, "fills in only"],
])("a bad setting of %s is refused by name: %j %j", ([backend, settings, options, message]) => {
  expect(() => checkOf(backend, settings, options)).toThrow(message);
});

describe("file", () => {
  test("reads a file as people save it", async () => {
    folder.write("passwords", "\uFEFFann:pw: ops, db\r\n\r\n# bob:old\r\n  bob:two words \r\ncat:\r\ndan");
    const check = checkOf("file", {}, { "^filename": "passwords" });
    expect(await check("ann", "pw")).toEqual({ user: "ann", groups: ["ops", "db"] });
    expect(await check("bob", "two words")).toEqual({ user: "bob", groups: [] });
    for (const wrong of [
      ["ann", "p"],
      ["Ann", "pw"],
      ["bob", "old"],
      ["cat", ""],
      ["dan", ""],
      ["eve", ""],
    ])
      expect(await check(...wrong)).toBeUndefined();
  });

  test("takes hashes, in other fields", async () => {
    const hash = createHash("sha256").update("pw").digest("hex");
    folder.write("legacy", `7|ann|${hash.toUpperCase()}\n`);
    const layout = { "^field_separator": "|", "^username_field": "2", "^password_field": 3 };
    const check = checkOf("file", {}, { "^filename": "legacy", "^hashtype": "sha256", ...layout });
    expect(await check("ann", "pw")).toEqual({ user: "ann", groups: [] });
    expect(await check("ann", hash)).toBeUndefined();
  });
});

test("pam checks the password and the account, and gives the system's groups", async () => {
  const me = userInfo().username;
  const module = execFileSync("sh", ["-c", "ls /usr/lib/*/pam_wrapper/pam_matrix.so"], {
    encoding: "utf8",
  }).trim();
  folder.write("passdb", `${me}:pw:brine\nnobody:pw:another-service\n`);
  folder.write(
    "pam.d/brine",
    ["auth", "account"]
      .map((step) => `${step} required ${module} passdb=${folder.path("passdb")}\n`)
      .join(""),
  );
  // pam_wrapper gives PAM a folder of services of our own.
  const env = {
    LD_PRELOAD: "libpam_wrapper.so",
    PAM_WRAPPER: "1",
    PAM_WRAPPER_SERVICE_DIR: folder.path("pam.d"),
  };
  const real = execFileSync("sh", ["-c", "command -v pamtester"], { encoding: "utf8" }).trim();
  folder.write(
    "bin/pamtester",
    `#!/bin/sh\n${Object.entries(env)
      .map((pair) => pair.join("="))
      .join(" ")} exec ${real} "$@"\n`,
  );
  chmodSync(folder.path("bin/pamtester"), 0o755);
  vi.stubEnv("PATH", `${folder.path("bin")}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const check = checkOf("pam", { service: "brine" });
  const group = execFileSync("id", ["-gn"], { encoding: "utf8" }).trim();
  expect(await check(me, "pw")).toEqual({ user: me, groups: expect.arrayContaining([group]) });
  expect(await check(me, "wrong")).toBeUndefined();
  expect(await check("nobody", "pw")).toBeUndefined();
  vi.stubEnv("PATH", folder.dir);
  await expect(check(me, "pw")).rejects.toThrow("pamtester is not installed");
});

describe("ldap", () => {
  const BASE = "dc=example,dc=org";
  const person = (uid) =>
    `dn: uid=${uid},ou=People,${BASE}\nobjectClass: inetOrgPerson\nuid: ${uid}\ncn: ${uid}\nsn: same\nuserPassword: ${uid}-pw`;
  const ENTRIES = [
    `dn: ${BASE}\nobjectClass: dcObject\nobjectClass: organization\ndc: example\no: example`,
    ...["People", "Groups"].map((ou) => `dn: ou=${ou},${BASE}\nobjectClass: organizationalUnit\nou: ${ou}`),
    ...["ann", "bob", "reader"].map(person),
    `dn: cn=ops,ou=Groups,${BASE}\nobjectClass: posixGroup\ncn: ops\ngidNumber: 9\nmemberUid: ann`,
    `dn: cn=leads,${BASE}\nobjectClass: groupOfNames\ncn: leads\nmember: uid=ann,ou=People,${BASE}`,
  ];
  const DIRECT = { binddn: `uid={{ username }},ou=People,${BASE}` };
  const SEARCHING = {
    binddn: `uid=reader,ou=People,${BASE}`,
    bindpw: "reader-pw",
    filter: "uid={{username}}",
  };
  let slapd: ChildProcess | undefined;
  let ports: number[];
  const ldap = (settings) =>
    checkOf("ldap", { server: "127.0.0.1", port: ports[0], basedn: BASE, ...settings });

  beforeAll(async () => {
    // slapd looks its host's name up, which must not reach a name server.
    const env = { PATH: `${process.env.PATH}:/usr/sbin`, RES_OPTIONS: "attempts:0" };
    const options = { cwd: folder.dir, env, stdio: "ignore" };
    const certificate =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out crt";
    execFileSync("openssl", certificate.split(" "), options);
    mkdirSync(folder.path("db"));
    const conf = [
      ...["core", "cosine", "nis", "inetorgperson"].map((name) => `include /etc/ldap/schema/${name}.schema`),
      ...["moduleload /usr/lib/ldap/back_mdb.so", "TLSCertificateFile crt", "TLSCertificateKeyFile key"],
      ...["database mdb", `suffix ${BASE}`, `directory ${folder.path("db")}`],
    ];
    folder.write("slapd.conf", `${conf.join("\n")}\n`);
    folder.write("entries", `${ENTRIES.join("\n\n")}\n`);
    execFileSync("slapadd", ["-q", "-f", "slapd.conf", "-l", "entries"], options);
    do ports = [await freePort(), await freePort()];
    while (ports[0] === ports[1]);
    const urls = `ldap://127.0.0.1:${ports[0]} ldaps://127.0.0.1:${ports[1]}`;
    slapd = spawn("slapd", ["-d", "0", "-f", "slapd.conf", "-h", urls], options);
    await until(() => ldap(DIRECT)("ann", "ann-pw"));
  });
  afterAll(async () => {
    if (slapd?.kill("SIGKILL")) await once(slapd, "exit");
  });

  test.for([
    ["binds with the name in the DN", DIRECT],
    ["searches for the user", SEARCHING],
    ["searches anonymously", { anonymous: true, filter: "(uid={{ username }})" }],
    ["starts TLS", { ...SEARCHING, starttls: true, no_verify: true }],
  ])("%s", async ([, settings]) => {
    const check = ldap(settings);
    expect(await check("Ann", "ann-pw")).toEqual({ user: "ann", groups: ["ops"] });
    expect(await check("bob", "bob-pw")).toEqual({ user: "bob", groups: [] });
    for (const name of ["bob", "an*", "ann)(uid=*", "ann+cn=ann", "$&", "nobody"])
      expect(await check(name, "ann-pw"), name).toBeUndefined();
  });

  test("the filter admits only whom it finds, and nobody by a name that several have", async () => {
    const check = ldap({ ...DIRECT, filter: "(&(uid={{ username }})(cn=ann))" });
    expect([await check("ann", "ann-pw"), await check("bob", "bob-pw")]).toEqual([
      expect.anything(),
      undefined,
    ]);
    expect(await ldap({ ...SEARCHING, filter: "sn={{ username }}" })("same", "ann-pw")).toBeUndefined();
  });

  test("groups may list their members by DN", async () => {
    const group_filter = `member=uid={{ username }},ou=People,${BASE}`;
    for (const settings of [
      { activedirectory: true, groupclass: "groupOfNames" },
      { group_basedn: BASE, group_filter },
    ])
      expect((await ldap({ ...SEARCHING, ...settings })("ann", "ann-pw")).groups).toEqual(["leads"]);
  });

  test("an untrusted certificate, or the master's own wrong password, is a fault and no verdict", async () => {
    const secure = { ...DIRECT, tls: true, port: ports[1] };
    expect(await ldap({ ...secure, no_verify: true })("ann", "ann-pw")).toMatchObject({ user: "ann" });
    for (const settings of [secure, { ...DIRECT, starttls: true }])
      await expect(ldap(settings)("ann", "ann-pw")).rejects.toThrow(/self.signed/);
    await expect(ldap({ ...SEARCHING, bindpw: "x" })("ann", "ann-pw")).rejects.toMatchObject({ code: 49 });
  });
});

test("failures are counted by name and address, by name, and by address, until their time is up", () => {
  let now = 0;
  const limits = new AttemptLimits(() => now);
  const wait = (name, source) => limits.waitMs({ name, source }, 2);
  for (let at = 0; at < 10; at++) {
    limits.failed({ name: "ann", source: `botnet ${at}` }, 1000);
    limits.failed({ name: `user ${at}`, source: "sprayer" }, 1000);
  }
  for (const _ of [1, 2]) limits.failed({ name: "bob", source: "desk" }, 1000);
  for (let at = 0; at < 600; at++) limits.succeeded({ name: "loop", source: "ci" });
  now = 400;
  expect([wait("ann", "desk"), wait("cat", "sprayer"), wait("bob", "desk"), wait("bob", "home")]).toEqual([
    600, 600, 600, 0,
  ]);
  now = 1000;
  expect([wait("ann", "desk"), wait("cat", "sprayer"), wait("bob", "desk"), wait("loop", "ci")]).toEqual([
    0, 0, 0, 59_000,
  ]);
});
