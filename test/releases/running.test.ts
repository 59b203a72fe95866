// A release's minion and clients work with this tree's master, beside this tree's own.
import { rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { RELEASES, releaseRoot } from "../../scripts/releases.mjs";
import { PACKAGE_ROOT, until } from "../support/commands.ts";
import { TestSandbox } from "../support/sandbox.ts";
import {
  dependOn,
  joinMinion,
  keysOf,
  LARGE_COMMAND,
  LARGE_OUTPUT,
  runUserProgram,
  startMinion,
  succeeds,
  TREES,
  waitingFor,
} from "./support.ts";

const SITE_MODULE = `
  export async function describe(word, times) {
    const { stdout } = await this.run(["echo", word]);
    const echoed = await this.call("test.echo", [stdout.repeat(times)]);
    return [echoed, this.id, (await this.pillar()).owner, this.grains.kernel, this.signal.aborted];
  }
  describe.params = ["word", { times: 1 }];`;

const MINIONS = ["new", "old"];
const fromEach = (valueFor) => Object.fromEntries(MINIONS.map((id) => [id, valueFor(id)]));
const fromBoth = (value) => fromEach(() => value);

describe.each(RELEASES)("this master, with a minion of release %s", (release) => {
  let root: string;
  let sandbox: TestSandbox;
  /** The same fleet, through the release's commands. */
  let old: TestSandbox;
  let stopMinion: () => Promise<unknown>;
  const untilOldAnswers = () => until(async () => (await old.returns("old", "test.ping")).old === true);

  beforeAll(async () => {
    root = releaseRoot(release);
    const files = { ...TREES, "modules/site.mjs": SITE_MODULE };
    for (const id of MINIONS) files[`minions/${id}/minion.d/site.conf`] = "module_dirs: ../../modules";
    sandbox = await TestSandbox.up({ fleet: ["new"], files });
    old = new TestSandbox(root, sandbox.dir);
    stopMinion = await joinMinion(old, root, "old");
    await succeeds(old.key("-y", "-a", "old"));
    await untilOldAnswers();
  });
  afterAll(async () => {
    await stopMinion?.();
    await sandbox?.destroy();
  });

  it("takes jobs from both releases' commands", async () => {
    for (const commands of [old, sandbox]) {
      expect(await commands.returns("*", "test.ping")).toEqual(fromBoth(true));
      expect(await commands.returns("-C", "G@kernel:Linux and I@owner:ann*", "cmd.run", "echo é")).toEqual(
        fromBoth("é"),
      );
      const failed = await commands.brine("*", "--stream", "cmd.run", "echo streamed; exit 3");
      expect(failed.code).toBe(1);
      for (const id of MINIONS) expect(failed.stdout).toMatch(new RegExp(`^${id}.*streamed$`, "m"));
    }
  });

  it("serves pillar and salt:// files to state.apply and brine-call", async () => {
    await succeeds(old.brine("*", "state.apply", "motd"));
    for (const id of MINIONS) expect(sandbox.read(`minions/${id}/motd`)).toBe(`Ask ann of ${id}.\n`);
    rmSync(sandbox.path("minions/old/motd"));
    await succeeds(old.call("old", "state.apply", "motd"));
    expect(sandbox.read("minions/old/motd")).toBe("Ask ann of old.\n");
  });

  it("runs a site module alike on both", async () => {
    expect(await old.returns("*", "site.describe", "ab", "times=2")).toEqual(
      fromEach((id) => ["abab", id, `ann of ${id}`, "Linux", false]),
    );
  });

  it("keeps grains and the mine", async () => {
    await succeeds(old.brine("old", "grains.setval", "rack", "7"));
    await succeeds(old.brine("*", "mine.send", "name", "mine_function=grains.get", "id"));
    const names = fromEach((id) => id);
    expect(await old.returns("-G", "rack:7", "mine.get", "*", "name")).toEqual({ old: names });
    expect(await old.runJson("mine.get", "*", "name")).toEqual(names);
  });

  it("runs a batch, and stops it at an error", async () => {
    expect(await old.returns("*", "-b", "1", "test.ping")).toEqual(fromBoth(true));
    const jid = await old.publish("*", "-b", "1", "--failhard", "cmd.run", "exit 1");
    expect(await old.closed(jid)).toEqual({ new: "failed", old: "skipped" });
  });

  it("carries a large return, live and from history", async () => {
    const live = await old.returns("*", "cmd.run", LARGE_COMMAND);
    const [jid] = Object.keys(await old.runJson("jobs.list_jobs", "limit=1"));
    for (const returns of [live, await old.runJson("jobs.lookup_jid", jid)])
      expect(fromEach((id) => returns[id] === LARGE_OUTPUT)).toEqual(fromBoth(true));
  });

  it.each([
    ["saltutil.kill_job", (jid) => old.brine("*", "saltutil.kill_job", jid)],
    ["jobs.cancel", (jid) => old.run("jobs.cancel", jid, "kill=True")],
  ])("ends a job by %s", async (name, kill) => {
    const jid = await old.publish("*", "cmd.run", waitingFor(sandbox, name));
    await until(() => sandbox.read(`${name}.started`) === "run\nrun\n");
    expect(await old.runJson("jobs.active")).toHaveProperty(jid);
    await succeeds(kill(jid));
    expect(await old.closed(jid)).toEqual(fromBoth("killed"));
  });

  it("retries a job once, and sends a queued one, when the minion is back", async () => {
    await stopMinion();
    await until(async () => (await old.runJson("manage.down")).includes("old"));
    const append = (file) => ["cmd.run", `echo run >> ${sandbox.path(file)}`];
    const missed = await old.publish("old", ...append("retried"));
    const queued = await old.publish("old", "--queue-for", "600", ...append("queued"));
    expect(await old.closed(missed)).toEqual({ old: "not_connected" });
    stopMinion = startMinion(sandbox, root, "old");
    expect(await old.closed(queued)).toEqual({ old: "succeeded" });
    await succeeds(old.run("jobs.retry", missed));
    for (const commands of [old, sandbox]) expect((await commands.run("jobs.retry", missed)).code).toBe(2);
    expect([sandbox.read("retried"), sandbox.read("queued")]).toEqual(["run\n", "run\n"]);
  });

  it("answers the release's runners as it does its own", async () => {
    const jid = await old.publish("*", "test.echo", "found");
    expect(await old.runJson("jobs.follow", jid, "--static")).toEqual(fromBoth("found"));
    for (const argv of [
      ...["lookup_jid", "list_job", "outcomes", "exit_success"].map((name) => [`jobs.${name}`, jid]),
      ["jobs.explain", jid, "old"],
      ["jobs.last_run"],
      ["manage.status"],
      ["cache.grains"],
      ["cache.pillar"],
      ["fileserver.file_list"],
      ["pillar.show_pillar", "old"],
      ["pillar.show_top", "old"],
      ["pillar.explain", "old", "owner"],
    ]) {
      const [theirs, ours] = await Promise.all(
        [old, sandbox].map(async (commands) =>
          JSON.parse(await succeeds(commands.run("--out=json", ...argv))),
        ),
      );
      expect(theirs, argv[0]).not.toEqual({});
      expect(ours, argv[0]).toMatchObject(theirs);
    }
  });

  it.each([
    ["the release's", () => root],
    ["this tree's", () => PACKAGE_ROOT],
  ])("serves a program on %s brine/client", async (whose, installation) => {
    const project = sandbox.path("programs", whose);
    dependOn(installation(), project);
    const { large, ...report } = await runUserProgram(
      project,
      "client-program.mjs",
      sandbox.dir,
      LARGE_COMMAND,
    );
    expect(fromEach((id) => large[id] === LARGE_OUTPUT)).toEqual(fromBoth(true));
    expect(report).toMatchObject({
      ping: fromBoth(true),
      byJid: fromBoth(true),
      batch: fromBoth("hi"),
      pillar: fromEach((id) => `ann of ${id}`),
      cancelled: { wasActive: true, killed: 2 },
      stored: MINIONS.map((id) => `${id}:\n    - succeeded\n    - True`),
      isListed: true,
      minions: MINIONS,
      resolved: { matched: ["old"] },
      badTarget: "bad_target",
    });
  });

  it("lets the release's brine-key issue, revoke and delete", async () => {
    const credential = sandbox.path("ann.creds");
    await succeeds(old.key("--issue-operator", "ann", "--credential-file", credential));
    expect(await sandbox.returns("--credential", credential, "old", "test.ping")).toEqual({ old: true });
    await succeeds(old.key("-y", "--revoke-operator", "ann"));
    expect((await old.brine("--credential", credential, "old", "test.ping")).stderr).toMatch(
      /refused|revoked/,
    );
    expect(await keysOf(old, "-F")).toEqual(await keysOf(sandbox, "-F"));
    await succeeds(old.key("-y", "-d", "old"));
    expect((await keysOf(sandbox, "-L")).minions).toEqual(["new"]);
  });
});
