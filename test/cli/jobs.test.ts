import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { formatOutput, toPlain } from "../../libs/client/index.ts";
import { binOf, until } from "../support/commands.ts";
import { gate } from "../support/marks.ts";
import { TestSandbox } from "../support/sandbox.ts";
import { isInstalled, onTerminal } from "./pseudo-terminal.ts";

let sandbox: TestSandbox;
const jidIn = (text) => /\d{20}/.exec(text)?.[0];

beforeAll(async () => {
  const files = {
    "states/fine.sls": "fine:\n  test.succeed_without_changes: []\n",
    "pillar/top.sls": "base:\n  '*': [common]\n",
    "pillar/common.sls": "owner: {{ grains['owner'] }}\n",
  };
  const fleet = [{ id: "web1", grains: { owner: "ann" } }, { id: "web2", grains: { owner: "bo" } }, "away"];
  sandbox = await TestSandbox.up({ fleet, files });
  await sandbox.stop("minion-away");
});
afterAll(() => sandbox?.destroy());

describe("brine", () => {
  test("with --out=json, standard output holds only JSON, and the silent come last", async () => {
    const argv = [
      "--out=json",
      "--out-indent=-1",
      "-v",
      "--summary",
      "--stream",
      "-b2",
      "*",
      "cmd.run",
      "echo hi",
    ];
    const { code, stdout, stderr } = await sandbox.brine(...argv);
    const documents = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect([code, documents.length]).toEqual([1, 3]);
    expect(documents[2].away).toMatch(/^Minion did not return. \[Not connected\]\noffline since/);
    for (const notice of [
      "Executing job",
      "Executing run",
      "web1: hi",
      "did not return: 1",
      `jobs.outcomes ${documents[0].jid}`,
    ])
      expect(stderr).toContain(notice);
  });

  test("--hide-timeout hides the silent, but not from the exit code", async () => {
    expect(await sandbox.brine("-s", "--hide-timeout", "-L", "web1,away", "test.ping")).toMatchObject({
      code: 1,
      stdout: "web1:\n    True\n",
    });
  });

  test("an undecided minion is named on standard error, and changes no exit code", async () => {
    const { code, stdout, stderr } = await sandbox.brine("-C", "not I@owner:bo", "test.ping");
    expect([code, stdout]).toEqual([0, "web1:\n    True\n"]);
    expect(stderr).toMatch(/undecided for 1 minion.*away.*common\.sls/s);
    const { groups } = JSON.parse(
      (await sandbox.brine("-I", "owner:*", "--explain-target", "--out=json")).stdout,
    );
    expect(groups).toMatchObject([
      { selected: true, minions: ["web1", "web2"] },
      { selected: null, minions: ["away"] },
    ]);
  });

  test("--out-file replaces or appends, and a full disk still names the job", async () => {
    sandbox.write("out", "old\n");
    const argv = ["-s", "web*", "test.ping", "--out=txt", "--out-file"];
    expect((await sandbox.brine(...argv, sandbox.path("out"))).stdout).toBe("");
    await sandbox.brine(...argv, sandbox.path("out"), "--out-file-append");
    expect(sandbox.read("out")).toBe("web1: True\nweb2: True\n".repeat(2));
    expect(await sandbox.brine(...argv, "/dev/full")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Job \d{20}/),
    });
    expect((await sandbox.brine(...argv, sandbox.path("no/such"))).code).toBe(64);
  });

  test("the master config gives the defaults, and a broken one stops no look-up", async () => {
    sandbox.write("master", "show_jid: true\ncli_summary: true\nstate_output: terse\n");
    const { stdout } = await sandbox.brine("web1", "state.apply", "fine");
    expect(stdout).toMatch(/^jid: \d{20}\nweb1:\n {2}Name: fine - .*# of minions returned: 1/s);
    sandbox.write("master", "nodegroups: [unclosed\n");
    const lookup = await sandbox.run("jobs.lookup_jid", jidIn(stdout));
    sandbox.write("master", "");
    expect(lookup).toMatchObject({ code: 0, stdout: expect.stringContaining("Summary for web1") });
    expect(lookup.stderr).toContain(sandbox.path("master"));
  });

  test("--max-errors skips the rest, and --job-timeout says what killed the job", async () => {
    const { code, stdout, stderr } = await sandbox.brine(
      "-b1",
      "--max-errors=1",
      "--job-timeout=.2",
      "web*",
      "test.sleep",
      "30",
    );
    expect(stdout).toContain("web2:\n    Minion did not return. [Skipped]");
    expect(stderr).toContain("web1 was killed: ");
    expect(code).toBeGreaterThan(0);
  });

  test("--stream shows a line before the job ends, and nothing controls the terminal", async () => {
    const running = sandbox.spawn("brine", [
      "--stream",
      "web1",
      "cmd.run",
      `printf 'a\\033[2J\\n'; ${gate(sandbox, "stream").command}; printf z`,
    ]);
    await until(() => running.stdout.includes("\n"));
    gate(sandbox, "stream").open();
    expect((await running.done).stdout).toBe("web1: a?[2J\nweb1: z\nweb1:\n    a?[2J\n    z\n");
  });

  test("a large return is never cut, and a closed pipe ends quietly", async () => {
    const argv = ["--out=txt", "web1", "cmd.run", "head -c 5000000 /dev/zero | tr '\\0' x"];
    expect((await sandbox.brine(...argv)).stdout.length).toBe("web1: \n".length + 5_000_000);
    const { child, done } = sandbox.spawn("brine", argv);
    child.stdout.once("data", () => child.stdout.destroy());
    expect(await done).toMatchObject({ code: 141, stderr: "" });
  });

  test("Ctrl-C names the job and leaves it running, to be looked up and followed", async () => {
    const running = sandbox.spawn("brine", [
      "--show-jid",
      "web1",
      "cmd.run",
      `${gate(sandbox, "go").command}; echo done`,
    ]);
    const jid = await until(() => jidIn(running.stdout));
    await until(async () => (await sandbox.outcomes(jid)).web1 === "running");
    running.child.kill("SIGINT");
    expect(await running.done).toMatchObject({
      code: 130,
      stderr: expect.stringContaining(`jobs.follow ${jid} -c ${sandbox.dir}`),
    });
    expect(await sandbox.run("jobs.lookup_jid", jid)).toMatchObject({
      stdout: "",
      stderr: "Still running: web1\n",
    });
    expect((await sandbox.runJson("jobs.lookup_jid", jid, "missing=True")).web1).toContain("[Running]");
    expect(await sandbox.run("jobs.retry", jid)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("still running: web1"),
    });
    const following = sandbox.run("jobs.follow", jid);
    gate(sandbox, "go").open();
    expect(await following).toMatchObject({ code: 0, stdout: "web1:\n    done\n" });
  });

  test.skipIf(!isInstalled("script"))(
    "a terminal (needs script) gets colour, progress and early word of the offline",
    async () => {
      const brine = `${process.execPath} ${binOf("brine")} -c ${sandbox.dir}`;
      const terminal = onTerminal(`${brine} '*' cmd.run '${gate(sandbox, "tty").command}'`);
      await terminal.shows("Not connected: away, offline since");
      await terminal.shows("0/3 returned, 2 running, 1 silent");
      gate(sandbox, "tty").open();
      expect(await terminal.done).toBe(1);
      expect(terminal.screen).toContain("\r\x1b[K\x1b[0;36mweb");
      const plain = onTerminal(`${brine} web1 test.ping`, { NO_COLOR: "1" });
      await plain.done;
      expect(plain.screen).toMatch(/web1:\r\n {4}True\r\n/);
    },
  );
});

describe("brine-run", () => {
  test("jobs.cancel skips the rest, says what still runs, and kills on request", async () => {
    const jid = await sandbox.publish("-b1", "web*", "cmd.run", gate(sandbox, "never").command);
    await until(async () => (await sandbox.outcomes(jid)).web1 === "running");
    const { stdout, stderr } = await sandbox.run("jobs.cancel", jid, "--out=json");
    expect(JSON.parse(stdout)).toEqual({ cancelled: true, skipped: ["web2"], still_running: ["web1"] });
    expect(stderr).toContain("Still running on web1");
    await sandbox.run("jobs.cancel", jid, "kill=True");
    expect(await sandbox.closed(jid)).toEqual({ web1: "killed", web2: "skipped" });
  });

  test("jobs.explain tells why a minion was on or off the roster", async () => {
    const jid = await sandbox.publish("-C", "web* and not G@owner:bo", "test.ping");
    await sandbox.closed(jid);
    const [on, off] = await Promise.all(
      ["web1", "web2"].map((id) => sandbox.runJson("jobs.explain", jid, id)),
    );
    expect(on).toMatchObject({
      on_roster: true,
      outcome: "succeeded",
      timeline: expect.objectContaining({ length: 4 }),
    });
    expect(off).toMatchObject({ on_roster: false, why: "not selected: G@owner:bo is true" });
    expect(Object.keys(await sandbox.runJson("jobs.last_run", "function=test.pi*"))).toEqual([jid]);
    expect(await sandbox.runJson("jobs.list_jobs", "end_time=2001-01-01")).toEqual({});
  });

  test("an unknown jid and bad arguments are named", async () => {
    expect(await sandbox.run("jobs.outcomes", "12", "--out=json")).toMatchObject({
      code: 0,
      stdout: "{}\n",
      stderr: expect.stringContaining("No job has the jid 12"),
    });
    const failures = await Promise.all([
      sandbox.run("jobs.follow", "20200101000000000000"),
      sandbox.run("jobs.list_jobs", "ext_source=mysql"),
    ]);
    expect(failures).toMatchObject([
      { code: 1, stderr: expect.stringContaining("No job has") },
      { code: 1, stderr: expect.stringContaining("'ext_source' must be left out") },
    ]);
  });

  test("manage.* answers from presence, and the master's own functions are forwarded", async () => {
    const asked = [
      ["manage.down", "evidence=True"],
      ["manage.up", "owner:ann", "grain"],
      ["manage.present", "subset=web2,away", "show_ip=True"],
      ["manage.versions"],
      ["pillar.show_pillar", "web2"],
    ];
    expect(await Promise.all(asked.map((argv) => sandbox.runJson(...argv)))).toMatchObject([
      { away: expect.stringContaining("offline since") },
      ["web1"],
      { web2: "127.0.0.1" },
      { "Minion offline": { away: false }, "Up to date": { web1: expect.any(String) } },
      { owner: "bo" },
    ]);
    expect((await sandbox.run("pillar.check")).code).toBe(1);
  });

  async function listening(...argv) {
    const running = sandbox.spawn("brine-run", ["-linfo", "state.event", ...argv]);
    await until(() => running.stderr.includes("Listening"));
    return running;
  }

  test("state.event prints a tag, a tab and JSON, also under Salt's tags", async () => {
    const [returns, jobs] = await Promise.all([
      listening("salt/job/*/ret/*", "count=1"),
      listening("brine/job/\\d+/new", "1"),
    ]);
    const jid = await sandbox.publish("web1", "test.echo", "hi");
    const [tag, json] = (await returns.done).stdout.split("\t");
    expect([tag, JSON.parse(json)]).toMatchObject([
      `salt/job/${jid}/ret/web1`,
      { id: "web1", return: "hi", retcode: 0 },
    ]);
    expect((await jobs.done).stdout).toContain(`"fun": "test.echo", "arg": ["hi"]`);
  });

  test("jobs.retry runs once on those that never ran it, and on failed ones only on request", async () => {
    const jid = await sandbox.publish(
      "-L",
      "web1,away,ghost",
      "cmd.run",
      `echo ran >> ${sandbox.path("runs")}; exit 3`,
    );
    await sandbox.closed(jid);
    const presence = await listening("brine/presence/*", "count=1");
    await sandbox.start("minion-away");
    expect((await presence.done).stdout).toMatch(/^brine\/presence\/away\/connected\t/);
    const retried = await sandbox.run("jobs.retry", jid);
    expect(retried).toMatchObject({
      code: 1,
      stdout: "away:\n",
      stderr: expect.stringContaining("not accepted: ghost"),
    });
    expect((await sandbox.run("jobs.retry", jid)).code).toBe(2);
    expect(sandbox.read("runs")).toBe("ran\n".repeat(2));
    const again = await sandbox.runJson("jobs.retry", jid, "failed=True", "--async");
    expect(await sandbox.closed(again.jid)).toEqual({ away: "failed", web1: "failed" });
    expect((await sandbox.runJson("jobs.list_job", again.jid)).RetryOf).toBe(jid);
  });
});

test("the library publishes plain data, follows and looks up", async () => {
  const { client } = sandbox;
  const { job } = await client.publish({
    target: "web1",
    calls: [{ fun: "test.arg_clean", args: [[1]], kwargs: { a: { b: 2 } } }],
  });
  const heard = [];
  const closed = await client.follow(job, {
    onUpdates: (updates) => void heard.push(...updates.flatMap(({ result }) => result ?? [])),
  });
  expect([closed.counts.succeeded, toPlain(heard[0].value)]).toEqual([
    1,
    { args: [[1]], kwargs: { a: { b: 2 } } },
  ]);
  const [run] = (await client.lookUp(job.jid)).job.runs;
  expect(formatOutput(run.result.value, "json", { output_indent: -1 })).toBe(
    '{"args": [[1]], "kwargs": {"a": {"b": 2}}}',
  );
});

test("jobs.follow needs only the master or only the job cache; with no bus, brine exits 69", async () => {
  const jid = await sandbox.publish("web1", "test.echo", "kept");
  await sandbox.closed(jid);
  await sandbox.stop("jobcache");
  expect(await sandbox.run("jobs.follow", jid)).toMatchObject({ code: 0, stdout: "web1:\n    kept\n" });
  await Promise.all([sandbox.start("jobcache"), sandbox.stop("master")]);
  expect(await sandbox.run("jobs.follow", jid)).toMatchObject({ code: 0, stdout: "web1:\n    kept\n" });
  await sandbox.stop("broker");
  expect(await sandbox.brine("web1", "test.ping")).toMatchObject({ code: 69, stdout: "" });
});
