import { existsSync, statSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { binOf, until } from "../support/commands.ts";
import { gate } from "../support/marks.ts";
import { TestSandbox } from "../support/sandbox.ts";
import { isInstalled, onTerminal } from "./pseudo-terminal.ts";

let sandbox: TestSandbox;
const json = async (...argv) => JSON.parse((await sandbox.key("--out=json", ...argv)).stdout);
const answering = (input, ...argv) => sandbox.spawn("brine-key", argv, { input }).done;

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    fleet: ["web1", "web2", "db1"],
    master: { nodegroups: { webs: "web*" } },
  });
});
afterAll(() => sandbox?.destroy());

for (const [shell, start, load] of [
  ["bash", "bash --norc -i", ""],
  ["zsh", "zsh -f -i", "autoload compinit; compinit -D -u; bindkey -e;"],
]) {
  test.skipIf(!isInstalled("script") || !isInstalled(shell))(
    `completion in ${shell} (needs it and script)`,
    async () => {
      for (const command of ["brine", "brine-run", "brine-key", "brine-dev"])
        sandbox.write(
          `${shell}/setup`,
          `${sandbox.read(`${shell}/setup`)}${command}() { ${process.execPath} ${binOf(command)} "$@"; }\n`,
        );
      const terminal = onTerminal(start, {
        BRINE_CONFIG_DIR: sandbox.dir,
        HOME: sandbox.path(shell),
        HISTFILE: "/dev/null",
      });
      try {
        terminal.type(`${load} . ~/setup; source <(brine --completion ${shell}); echo ready$?\n`);
        await terminal.shows("ready0");
        for (const [keys, completed] of [
          [
            "brine -L web1,d\tcmd.run_a\t--out=js\t--stat\t",
            "brine -L web1,db1 cmd.run_all --out=json --stat",
          ],
          ["brine -N w\t--out-file ~/set\t", `brine -N webs --out-file ${sandbox.path(shell, "setup")}`],
          ["brine-run manage.dow\tevi\tTrue", "brine-run manage.down evidence=True"],
          ["brine-key -d d\t--ye\t", "brine-key -d db1 --yes"],
          ["brine-dev u\t--sim\t", "brine-dev up --simulate"],
        ]) {
          // Ctrl-A and echo show the line instead of running it.
          terminal.type(`${keys}\x01echo line\\: \n`);
          await terminal.shows(`line: ${completed}`);
        }
      } finally {
        terminal.end();
      }
    },
  );
}

test("a change is shown first, and needs an answer", async () => {
  const question = "The following keys are going to be deleted:\nAccepted Keys:\ndb1\nweb2\nProceed? [N/y] ";
  expect(await answering("\n", "-d", "db*,web2")).toMatchObject({ code: 0, stdout: question });
  expect(await answering("", "-d", "db1")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Pass -y"),
  });
  expect((await sandbox.key("-y", "-r", "web2")).stdout).toBe(
    "The key glob 'web2' does not match any unaccepted keys.\n",
  );
  expect((await answering("\n", "-r", "web2", "--include-accepted")).stdout).toMatch(
    /\[n\/Y\] Key for minion web2 rejected.\n$/,
  );
  expect(await json()).toEqual({
    minions: ["db1", "web1"],
    minions_pre: [],
    minions_rejected: ["web2"],
    minions_denied: [],
  });
  expect(await sandbox.key("-qyA", "--include-all")).toMatchObject({ code: 0, stdout: "" });
  expect(await json("-l", "acc")).toEqual({ minions: ["db1", "web1", "web2"] });
});

test("a key is accepted by its fingerprint, and only by its own", async () => {
  const { minions: prints, local } = await json("-F");
  expect(Object.keys(local)).toEqual(["master.pub"]);
  expect((await json("-p", "db1")).minions.db1).toMatch(/^U[A-Z2-7]{55}$/);
  await sandbox.stop("minion-db1");
  expect(await json("-y", "-d", "db1")).toEqual({ minions: ["db1"] });
  const starting = sandbox.start("minion-db1");
  await until(async () => (await json("-l", "pre")).minions_pre.length === 1);
  expect(await sandbox.key("-y", "-a", "db1", "--fingerprint", prints.web1)).toMatchObject({
    code: 1,
    stdout: "",
  });
  expect((await sandbox.key("-y", "-a", prints.db1.toUpperCase())).stdout).toContain(
    "Key for minion db1 accepted.\n",
  );
  await starting;
});

test("an operator is issued a private file, has only its role's rights, and can be revoked", async () => {
  const file = sandbox.path("ann.creds");
  const issue = ["--issue-operator", "ann", "--role", "read-only", "--credential-file", file];
  expect((await sandbox.key(...issue)).code).toBe(0);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await sandbox.key(...issue)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("never overwritten"),
  });
  const asAnn = ["--credential", file];
  const ending = gate(sandbox, "followed");
  const jid = await sandbox.publish("web1", "cmd.run", `${ending.command}; echo hi`);
  const other = sandbox.path("bo.creds");
  expect(
    await Promise.all([
      sandbox.run(...asAnn, "jobs.follow", jid),
      sandbox.brine(...asAnn, "web1", "test.ping").finally(ending.open),
      sandbox.key(...asAnn, "--issue-operator", "bo", "--credential-file", other),
    ]),
  ).toMatchObject([
    { code: 0, stdout: "web1:\n    hi\n" },
    { code: 1, stderr: expect.stringContaining("lacks the right") },
    { code: 1 },
  ]);
  expect(existsSync(other)).toBe(false);
  await sandbox.key("--revoke-operator", "ann");
  expect((await json("--list-operators")).ann).toEqual({ role: "read-only", state: "revoked" });
  expect((await sandbox.run(...asAnn, "manage.up")).code).toBe(69);
});
