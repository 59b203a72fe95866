import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchChromium } from "../../../bench/chromium.ts";
import { TestApi } from "../../support/api.ts";
import { until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import type { TestSandbox } from "../../support/sandbox.ts";
import { Visitor } from "./visitor.ts";

const ODD = `<i>&%41#?"'[é]`;
const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";
/** Each of these is many steps in a browser. */
const LONG = { timeout: 360_000 };

let sandbox: TestSandbox;
let api: TestApi;
let browser: Awaited<ReturnType<typeof launchChromium>>;
const visitors: Record<string, Visitor> = {};

beforeAll(async () => {
  ({ sandbox, api } = await TestApi.up({
    fleet: ["web1", "web2", "web3", "web4", "newcomer", { id: ODD, grains: { motto: MARKUP } }],
    users: { ann: [".*", "@runner", "@wheel"], dev: [{ "web*": ["cmd.run"] }] },
    settings: { root_prefix: "/brine" },
    master: { reactor: [{ "deploy/*": ["salt://react.sls"] }] },
    files: {
      "states/top.sls": "base: {'*': [site]}",
      "states/site.sls":
        "fine: test.succeed_without_changes\nconf:\n  file.managed:\n    - name: {{ opts['root_dir'] }}/conf\n    - contents: new",
      "states/orch.sls": "ping: {salt.function: [name: test.ping, tgt: web1]}",
      "states/react.sls": "answer: {local.test.echo: [tgt: web1, arg: [reacted]]}",
    },
  }));
  await sandbox.stop("minion-web2");
  // Its minion then offers the key again.
  await sandbox.key("-y", "-d", "newcomer");
  await until(async () => (await sandbox.runJson("manage.down")).includes("web2"));
  browser = await launchChromium();
  for (const user of ["ann", "dev"]) {
    visitors[user] = await Visitor.at(browser, api.url);
    await visitors[user].open("");
    await visitors[user].logIn(user);
    await visitors[user].role("button", "Log out").waitFor();
  }
}, LONG.timeout);
afterEach(async () => {
  // So that no page goes on polling.
  for (const visitor of Object.values(visitors)) await visitor.go("/nowhere");
  expect(Object.values(visitors).flatMap(({ faults }) => faults.splice(0))).toEqual([]);
});
afterAll(async () => {
  await browser?.close();
  await sandbox?.destroy();
});

async function publish(target, fun, ...args) {
  const { job } = await sandbox.client.publish({
    target: { type: "list", expr: [target] },
    calls: [{ fun, args }],
  });
  return job.jid;
}

test.for(["ann", "dev"])(
  "%s runs a rollout with a host down, reads why, cancels and retries",
  LONG,
  async (user) => {
    const visitor = visitors[user];
    const held = gate(sandbox, user);
    // The first host fails, and the next waits.
    const command = `mkdir ${sandbox.path(`first-${user}`)} 2>&- && exit 3; echo half way; ${held.command}`;
    await visitor.role("link", "Run").click();
    await visitor.field("Target").fill("web*");
    await visitor.sees("3 connected", "Who matches");
    await visitor.sees("1 offline", "Who matches");
    await visitor.field("Function").fill("cmd.ru");
    await visitor.page.getByRole("option", { name: /^cmd\.run / }).click();
    await visitor.sees(/^cmd\.run\(cmd/);
    await visitor.field("Arguments").fill(`'${command}'`);
    await visitor.field("Batches").fill("1");
    await visitor.field("Error budget").fill("5");
    await visitor.press("Dry run");
    await visitor.sees("would accept this job, for 4 hosts. Nothing ran");
    await visitor.press("Run…");
    await visitor.role("dialog", "Run cmd.run on 4 hosts?").waitFor();
    if (user === "ann") await visitor.checkAccessibility();
    await visitor.press("Run on 4 hosts");

    await visitor.seesHosts("web1: Failed", "web2: Not connected", "web3: Running", "web4: Pending");
    await visitor.sees("Error budget: 1 of 5", "Batches");
    await visitor.role("option", "web3: Running").click();
    await visitor.sees("half way", "Output so far");
    await visitor.role("option", "web2: Not connected").click();
    await visitor.sees(/^offline since .* the minion was stopped/, "web2");
    await visitor.sees(/^Offline \(connection closed: the minion was stopped/, "web2");
    await visitor.sees("Why it is on the roster", "web2");
    if (user === "ann") await visitor.checkAccessibility();

    await visitor.press("Cancel…");
    await visitor.page.getByLabel("Also kill it").check();
    await visitor.press("Cancel the job");
    await visitor.seesHosts("web3: Killed", "web4: Skipped");
    await visitor.sees(`Cancelled by ${user}`);

    held.open();
    await visitor.press("Retry…");
    await visitor.role("dialog", "Retry on 3 hosts?").waitFor();
    const first = visitor.page.url();
    // The master refuses while the history lags.
    await until(async () => {
      await visitor
        .role("button", "Retry the job")
        .click({ timeout: 2000 })
        .catch(() => undefined);
      return visitor.page.url() !== first;
    });
    await visitor.seesHosts("web1: Succeeded", "web2: Not connected", "web4: Succeeded");
    await visitor.sees("Retry of");
    await visitor.sees("2 hosts", "Output");
  },
);

test("an admin accepts a key by its fingerprint, and a restricted user can't", LONG, async () => {
  const { ann, dev } = visitors;
  const pending = async () => (await sandbox.runJson("key.finger", "newcomer")).minions_pre?.newcomer;
  const fingerprint = await until(pending);
  expect(await dev.page.getByRole("navigation").getByRole("link").allTextContents()).toEqual([
    "Run",
    "Fleet",
  ]);
  await dev.go("/keys");
  await dev.sees("Not allowed");
  await dev.checkAccessibility();
  const path = `${api.url}/v1/keys/newcomer/accept`;
  expect(await dev.page.evaluate(async (url) => (await fetch(url, { method: "POST" })).status, path)).toBe(
    403,
  );

  await ann.role("link", "Keys").click();
  await ann.press("Accept newcomer");
  await ann.role("dialog", "Accept the key of newcomer?").getByText(fingerprint).waitFor();
  await ann.press("Accept this key");
  await ann.page.getByRole("row", { name: /newcomer Accepted/ }).waitFor();
  expect(await sandbox.runJson("key.finger", "newcomer")).toEqual({ minions: { newcomer: fingerprint } });
  await ann.role("link", "Audit").click();
  await ann.page.getByRole("row", { name: /key\.accept Allowed ann newcomer/ }).waitFor();
  await ann.page.getByRole("row", { name: /key\.accept Refused dev/ }).waitFor();
});

test("a restricted user sees only their hosts and jobs", LONG, async () => {
  const { dev } = visitors;
  await dev.go(`/jobs/${await publish(ODD, "test.ping")}`);
  await dev.sees("Not found");
  await dev.go("/fleet");
  await dev.sees("1 offline");
  expect(await dev.page.locator("td.lead").allTextContents()).toEqual(["web1", "web2", "web3", "web4"]);
  await dev.go("/run?target=*&fun=cmd.run&args=id");
  await dev.press("Run…");
  await dev.sees("one rule must cover every minion");
  await dev.go("/run?target=+&fun=cmd.run&args=id");
  await dev.press("Run…");
  await dev.sees("Name a target");
});

test("by keyboard alone, a dry run shows its diff, and the fleet its drift", LONG, async () => {
  const { ann } = visitors;
  const { keyboard } = ann.page;
  sandbox.write("minions/web3/conf", "old\n");
  await ann.go("/jobs");
  await ann.tabTo(ann.role("link", "Run a job"));
  await keyboard.press("Enter");
  await ann.tabTo(ann.field("Target"));
  await keyboard.type("web[23]");
  await ann.tabTo(ann.field("Function"));
  await keyboard.type("state.app");
  await ann.page.getByRole("option", { name: /^state\.apply / }).waitFor();
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await ann.tabTo(ann.role("button", "Dry run"));
  await keyboard.press("Enter");
  await ann.seesHosts("web3: Succeeded");
  await ann.tabTo(ann.role("listbox", "Hosts"));
  await keyboard.press("ArrowRight");
  await keyboard.press("Enter");
  await ann.sees("1 would change", "web3");
  expect(await ann.page.locator(".state summary b").allTextContents()).toEqual(["conf", "fine"]);
  expect(await ann.page.locator(".diff").textContent()).toContain("-old\n+new");
  expect(sandbox.read("minions/web3/conf")).toBe("old\n");
  await ann.page.locator("#open-host:focus").waitFor();
  await keyboard.press("Escape");
  await ann.page.locator("#roster:focus").waitFor();
  await ann.go("/fleet?show=drifted");
  await ann.page.getByRole("row", { name: /^web3 Connected .* 1 would change$/ }).waitFor();
});

test("every view survives a reload, keeps hostile text as text, and is accessible", LONG, async () => {
  const { ann } = visitors;
  const jid = await publish(ODD, "test.echo", `${MARKUP}\x1b[31mred\x07\u202e`);
  const id = encodeURIComponent(ODD);
  const views = [
    [`/jobs/${jid}?host=${id}`, `${MARKUP}red??`, ODD],
    [`/jobs/${jid}?host=web1`, "Why it is off the roster", "web1"],
    ["/jobs?fun=test.echo&outcome=succeeded&period=hour", MARKUP],
    [`/run?target=${id}&type=list&fun=test.ping`, ODD, "Who matches"],
    ["/fleet?target=motto:*&type=grain&grains=motto", MARKUP],
    [`/fleet/host?id=${id}`, MARKUP, "Grains"],
    [`/keys?find=${id}`, ODD],
    ["/audit?action=login", "via file"],
  ];
  for (const [at, [path, ...shown]] of views.entries()) {
    // Half of them in the dark, on a phone.
    await ann.page.emulateMedia({ colorScheme: at % 2 ? "light" : "dark" });
    await ann.page.setViewportSize({ width: at % 2 ? 1280 : 360, height: 800 });
    await ann.open(path);
    await ann.sees(...shown);
    expect(await ann.page.locator("main :is(img, script, i:not(.strip *))").count()).toBe(0);
    await ann.checkAccessibility();
  }
  await ann.go("/fleet");
  await ann.role("link", ODD).click();
  await ann.sees("test.echo", "Jobs");
});

test("a confirmation asks again when the target has come to select other hosts", LONG, async () => {
  const { ann } = visitors;
  const grant = async (id) => sandbox.client.follow(await publish(id, "grains.setval", "wave", "one"));
  const selects = (count) =>
    until(
      async () => (await sandbox.runJson("manage.up", "tgt=wave:one", "tgt_type=grain")).length === count,
    );
  await grant("web1");
  await selects(1);
  await ann.go("/run?target=G@wave:one&fun=test.ping");
  await ann.press("Run…");
  await ann.role("dialog", "Run test.ping on 1 host?").waitFor();
  await grant("web3");
  await selects(2);
  await ann.press("Run on 1 host");
  await ann.sees("The target now selects other hosts");
  await ann.press("Run on 2 hosts");
  await ann.seesHosts("web1: Succeeded", "web3: Succeeded");
});

test("an orchestration's step leads to its job, and that back to the orchestration", LONG, async () => {
  const { ann } = visitors;
  await sandbox.run("state.orchestrate", "orch");
  await ann.go("/jobs?fun=*orch*");
  await ann.page.getByRole("link", { name: /orchestrate/ }).click();
  await ann.sees("salt.function", "Steps");
  await ann.page.getByRole("link", { name: /^Job \d+$/ }).click();
  await ann.sees("step ping of orchestration");
});

test("the page is served under a strict policy, and its folder can't be left", async () => {
  const { headers, text } = await api.request("GET", "/console/jobs");
  expect(headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
  expect(text).toContain('src="/brine/console/assets/console.js"');
  expect((await api.request("GET", "/console/assets/..%2Fmain.js")).status).toBe(404);
});

test(
  "a reaction names its cause, and a large return is shown in part and downloaded whole",
  LONG,
  async () => {
    const { ann } = visitors;
    await publish("web1", "event.send", "deploy/shop");
    await ann.go("/jobs?fun=test.echo");
    await ann.role("link", "test.echo reacted").click();
    await ann.sees(/react\.sls.*reacting to the event deploy\/shop/);
    await ann.go(`/jobs/${await publish("web1", "cmd.run", "seq 200000")}?host=web1`);
    await ann.sees("This is part of a large return");
    const shown = await ann.role("region", "Return").textContent();
    expect(shown).toMatch(/^1\n2\n.* characters left out .*\n200000$/s);
    expect(shown.length).toBeLessThan(70_000);
    const [download] = await Promise.all([
      ann.page.waitForEvent("download"),
      ann.role("link", "Download").click(),
    ]);
    expect(JSON.parse(readFileSync(await download.path(), "utf8")).run.result.value.split("\n")).toHaveLength(
      200_000,
    );
  },
);

test(
  "a page catches up after the API restarts, and a login that has ended leads back to it",
  LONG,
  async () => {
    const { ann } = visitors;
    const held = gate(sandbox, "restart");
    const jid = await publish("web1", "cmd.run", held.command);
    await ann.go(`/jobs/${jid}`);
    await ann.seesHosts("web1: Running");
    await sandbox.stop("api");
    await ann.sees("Disconnected.");
    held.open();
    await sandbox.start("api");
    await ann.seesHosts("web1: Succeeded");
    await ann.page.getByText("Disconnected.").waitFor({ state: "detached" });

    await sandbox.key("--revoke-token", "ann");
    await ann.role("heading", "Log in").waitFor();
    await ann.logIn("ann", "wrong");
    await ann.page.getByRole("alert").waitFor();
    await ann.checkAccessibility();
    await ann.logIn("ann");
    await ann.seesHosts("web1: Succeeded");
    await ann.press("Log out");
    await ann.role("heading", "Log in").waitFor();
    await ann.logIn("dev");
    await ann.role("button", "Log out").waitFor();
    expect(await ann.role("link", "Keys").count()).toBe(0);
  },
);
