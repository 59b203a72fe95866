import { afterAll, beforeAll, expect, it } from "vitest";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
const as = (name: string) => ["--credential", sandbox.path(`${name}.creds`)];

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    fleet: ["db", { id: "web", grains: { id: "db" } }],
    master: { nodegroups: { guess: "J@password:^h", outer: "db and N@guess" } },
    files: {
      "pillar/top.sls": "base: {'*': [own], 'G@id:db': [extra]}\n",
      "pillar/own.sls": "include: [hosts.{{ grains['id'] }}]\n",
      "pillar/extra.sls": "extra: only-for-db\n",
      "pillar/hosts/db.sls": "password: hunter2\n",
      "pillar/hosts/web.sls": "password: its-own\n",
    },
  });
  for (const [name, role] of Object.entries({ ann: "operator", bo: "read-only" }))
    await sandbox.key("--issue-operator", name, "--role", role, "--credential-file", as(name)[1]);
});
afterAll(() => sandbox?.destroy());

it("gives a minion that claims another's id only what is its own", async () => {
  expect(await sandbox.returns("web", "grains.get", "id")).toEqual({ web: "db" });
  expect(await sandbox.returns("web", "pillar.items")).toEqual({ web: { password: "its-own" } });
  expect(await sandbox.returns("-G", "id:db", "test.ping")).toEqual({ db: true });
  expect((await sandbox.runJson("cache.grains", "web")).web.id).toBe("web");
});

it("shows the true id in SQL, also where an earlier release stored the claim", async () => {
  const claims = () => sandbox.sql("select from brine.minions where grains ->> 'id' = minion");
  await until(async () => (await claims()).length === 2);
  await sandbox.stop("jobcache");
  await sandbox.sql(`update brine_private.grains set grains = grains || '{"id": "db"}'`);
  await sandbox.start("jobcache");
  expect(await claims()).toHaveLength(2);
});

it.each([
  ["brine", "--preview-target", "-J", "password:^h"],
  ["brine", "--preview-target", "-N", "outer"],
  ["brine-run", "manage.up", "tgt=I@password:h*", "tgt_type=compound"],
  ["brine-run", "cache.grains", "password:hunter2", "pillar_exact"],
  ["brine-run", "cache.mine", "guess", "nodegroup"],
  ["brine-run", "mine.get", "password:h*", "test.ping", "pillar"],
  ["brine-run", "pillar.check", "password:^h", "pillar_pcre"],
])("refuses a read-only credential, and no operator: %s %s %s %s", async (command, ...argv) => {
  const ask = (credential: string[]) => sandbox.spawn(command, [...credential, ...argv]).done;
  const [reader, operator, admin] = await Promise.all([as("bo"), as("ann"), []].map(ask));
  expect(reader).toMatchObject({ code: 1, stdout: "" });
  expect(reader.stderr).toMatch(/matches on pillar.*"bo" lacks the right to operate/);
  expect([operator.code, admin.code]).toEqual([0, 0]);
});

it("lets a read-only credential preview by grains", async () => {
  const { stdout } = await sandbox.brine(...as("bo"), "--preview-target", "--out=json", "-G", "id:db");
  expect(JSON.parse(stdout)).toEqual(["db"]);
});
