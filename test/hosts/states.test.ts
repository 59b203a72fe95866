import { describe, expect, test } from "vitest";
import { until } from "../support/commands.ts";
import { type TestHost, useHosts } from "../support/hosts/index.ts";

let host: TestHost;
useHosts(async (network) => {
  host = await network.boot("web01", { checkout: true });
});

const UNITS = "/etc/systemd/system";
const show = (unit: string, key: string) =>
  host.sh(["systemctl", "show", "--value", `--property=${key}`, unit]);
const enablement = (unit: string) => host.sh(`systemctl is-enabled ${unit} || :`);
const unitText = (service = "", install = "WantedBy=multi-user.target") =>
  `[Service]\nType=exec\nExecStart=/bin/sleep infinity\n${service}\n[Install]\n${install}\n`;
const addUnit = (name: string, service?: string, install?: string) =>
  host.write(`/usr/lib/systemd/system/${name}.service`, unitText(service, install));

/** The report of `service.running`, which watches a file that has changed. */
async function watching(name: string, file: object, given: object = {}, test = false) {
  const states: [string, Record<string, unknown>][] = [
    ["file.managed", { makedirs: true, ...file }],
    ["service.running", { name, watch: [{ file: "s0" }], ...given }],
  ];
  return (await host.local.run(states, test))[1];
}

test("a fresh host gets a package, a user, a crontab and a service in one run, which test mode predicts", async () => {
  const states: [string, Record<string, unknown>][] = [
    ["pkg.installed", { name: "cron", install_recommends: false }],
    ["user.present", { name: "ann", shell: "/bin/bash" }],
    ["cron.present", { name: "touch $HOME/ran", user: "ann", special: "@reboot", require: ["s0", "s1"] }],
    ["service.running", { name: "cron", enable: true }],
  ];
  const results = async (test: boolean) => (await host.local.run(states, test)).map(({ result }) => result);
  expect(await results(true)).toEqual([null, null, null, null]);
  expect(await results(false)).toEqual([true, true, true, true]);
  await host.reboot();
  expect(await until(() => host.sh("stat -c %U /home/ann/ran"))).toBe("ann");
  expect(await results(true)).toEqual([true, true, true, true]);
});

test("user.absent fails for a user who runs a service, and succeeds once it is dead", async () => {
  await host.sh("useradd bob");
  await addUnit("bobs", "User=bob");
  await host.sh("systemctl start bobs");
  const reports = await host.local.run([
    ["user.absent", { name: "bob" }],
    ["service.dead", { name: "bobs" }],
    ["user.absent", { name: "bob" }],
  ]);
  expect(reports.map(({ result }) => result)).toEqual([false, true, true]);
  expect(reports[0].comment).toContain("currently used by process");
});

describe("service", () => {
  test("starts and enables, then stops and disables", async () => {
    await addUnit("web");
    expect(await host.local.converge("service.running", { name: "web", enable: true })).toEqual({
      result: true,
      comment: "Service web has been enabled, and is running",
      changes: { web: true },
    });
    expect([await show("web", "ActiveState"), await enablement("web")]).toEqual(["active", "enabled"]);
    await host.local.converge("service.dead", { name: "web", enable: false });
    expect([await show("web", "ActiveState"), await enablement("web")]).toEqual(["inactive", "disabled"]);
  });

  test("starts a new unit once, and restarts it with each new file and drop-in", async () => {
    const counted = "ExecStartPre=/bin/sh -c 'echo >> /run/starts'";
    const unit = (more: string) => ({
      name: `${UNITS}/app.service`,
      contents: unitText(`${counted}\n${more}`),
    });
    const dropIn = { name: `${UNITS}/app.service.d/limit.conf`, contents: "[Service]\nLimitNOFILE=777\n" };
    const starts = () => host.sh("wc -l < /run/starts");
    const ofProcess = async (file: string) => host.read(`/proc/${await show("app", "MainPID")}/${file}`);
    await watching("app", unit(""));
    expect(await watching("app", dropIn, {}, true)).toMatchObject({
      result: null,
      comment: "Service is set to be restarted",
    });
    expect(await starts()).toBe("1");
    expect(await watching("app", dropIn)).toEqual({
      result: true,
      comment: "Service restarted",
      changes: { app: true },
    });
    expect(await ofProcess("limits")).toMatch(/open files +777/);
    await watching("app", unit("Environment=COLOUR=blue"), { enable: true });
    expect(await ofProcess("environ")).toContain("COLOUR=blue");
    await host.sh(`rm -r ${UNITS}/app.service.d`);
    await host.local.call("service.restart", ["app"]);
    expect(await ofProcess("limits")).not.toMatch(/open files +777/);
    expect([await starts(), await enablement("app")]).toEqual(["4", "enabled"]);
  });

  test("applies a first drop-in although enabling the unit has come between", async () => {
    await addUnit("late");
    await host.sh("systemctl start late");
    await watching(
      "late",
      { name: `${UNITS}/late.service.d/a.conf`, contents: "[Service]\nNice=5\n" },
      { enable: true },
    );
    expect(await host.sh(`ps -o nice= -p ${await show("late", "MainPID")}`)).toMatch(/^ *5$/);
  });

  test.each([
    ["a file that overrides the package's", "own", "own.service", unitText("Nice=5")],
    ["a drop-in that overrides the package's", "shadow", "shadow.service.d/a.conf", "[Service]\nNice=5\n"],
    ["a drop-in for its alias", "known", "known-alias.service.d/b.conf", "[Service]\nNice=5\n"],
  ])("restarts a unit with %s", async (_, name, file, contents) => {
    await addUnit(name, "", `Alias=${name}-alias.service`);
    await host.write(`/usr/lib/systemd/system/${name}.service.d/a.conf`, "[Service]\nUMask=0027\n");
    await host.sh(`systemctl enable --now ${name}`);
    await watching(name, { name: `${UNITS}/${file}`, contents });
    expect(await host.sh(`ps -o nice= -p ${await show(name, "MainPID")}`)).toMatch(/^ *5$/);
  });

  test("runs no daemon-reload when no file is new", async () => {
    await addUnit("plain@");
    await host.write(`${UNITS}/plain@.service.d/a.conf`, "[Service]\nNice=5\n");
    await host.sh("systemctl daemon-reload; systemctl start plain@one");
    await host.sh("mkdir -p /run/systemd/generator; touch /run/systemd/generator/gone-at-a-reload");
    await host.local.call("service.restart", ["plain@one"]);
    await host.sh("test -e /run/systemd/generator/gone-at-a-reload");
  });

  test("reloads instead, when told to", async () => {
    await addUnit("gentle", "ExecReload=/bin/touch /run/reloaded");
    await host.sh("systemctl start gentle");
    const pid = await show("gentle", "MainPID");
    const { comment } = await watching("gentle", { name: "/etc/gentle", contents: "x" }, { reload: true });
    expect([comment, await show("gentle", "MainPID")]).toEqual(["Service reloaded", pid]);
    await host.sh("test -e /run/reloaded");
  });

  test("fails for a unit that can't start, and for one that ends at once", async () => {
    await addUnit("broken", "ExecStartPre=/bin/false");
    await addUnit("brief", "Type=oneshot\nExecStart=\nExecStart=/bin/true");
    expect(
      await host.local.run([
        ["service.running", { name: "broken" }],
        ["service.running", { name: "brief" }],
      ]),
    ).toMatchObject([
      { result: false, comment: expect.stringContaining("broken.service failed") },
      { result: false, comment: "Service brief failed to start" },
    ]);
  });

  test("stops a unit that waits to be restarted, and finds instances by a glob", async () => {
    await addUnit("pool@", "Restart=always\nRestartSec=1h");
    await host.sh("systemctl start pool@blue pool@green; systemctl kill --signal=KILL pool@green");
    await until(async () => (await show("pool@green", "SubState")) === "auto-restart");
    expect(await host.local.call("service.status", ["pool*"])).toEqual({
      "pool@blue": true,
      "pool@green": false,
    });
    await host.local.converge("service.dead", { name: "pool@green" });
    expect(await show("pool@green", "SubState")).not.toBe("auto-restart");
  });

  test("enables and disables the units behind an alias and behind Also=", async () => {
    await Promise.all([addUnit("maria"), addUnit("part"), addUnit("whole", "", "Also=part.service")]);
    await addUnit("shell", "", "WantedBy=multi-user.target\nAlias=shelld.service");
    await host.sh("ln -s maria.service /usr/lib/systemd/system/my.service; systemctl enable shell");
    const changed = async (state: string, names: string[]) =>
      (await host.local.run(names.map((name) => [state, { name }]))).map(({ result, changes }) =>
        result ? Object.keys(changes) : "failed",
      );
    expect(await changed("service.enabled", ["my", "whole", "my", "whole"])).toEqual([
      ["my"],
      ["whole"],
      [],
      [],
    ]);
    expect(await enablement("maria part")).toBe("enabled\nenabled");
    const names = ["my", "whole", "shelld"];
    expect(await changed("service.disabled", [...names, ...names])).toEqual([
      ...names.map((name) => [name]),
      [],
      [],
      [],
    ]);
    expect(await enablement("maria part shell")).toBe("disabled\ndisabled\ndisabled");
  });

  test("starts a masked unit only when told to unmask it", async () => {
    await addUnit("hidden");
    expect(
      await host.local.run([
        ["service.masked", { name: "hidden" }],
        ["service.masked", { name: "hidden" }],
        ["service.running", { name: "hidden" }],
        ["service.running", { name: "hidden", unmask: true }],
      ]),
    ).toMatchObject([
      { result: true, changes: { masked: { old: false, new: true } } },
      { result: true, comment: "Service hidden is already masked" },
      { result: false, comment: expect.stringContaining("is masked") },
      { result: true, comment: "Started service hidden" },
    ]);
  });

  test("tells a missing unit from a stopped one", async () => {
    const reports = await host.local.run([
      ["service.running", { name: "none" }],
      ["service.dead", { name: "none" }],
    ]);
    expect(reports.map(({ result }) => result)).toEqual([false, true]);
    expect(await host.local.call("service.missing", ["none"])).toBe(true);
  });

  test("lists and shows units", async () => {
    const running = await host.local.call("service.get_running");
    expect(running).toContain("systemd-journald");
    expect(running).not.toContain("systemd-journal-flush");
    expect(await host.local.call("service.show", ["systemd-journal-flush"])).toMatchObject({
      After: expect.arrayContaining(["systemd-journald.service"]),
      ExecStart: { path: "journalctl", "argv[]": "journalctl --flush" },
    });
  });
});
