import { beforeEach, describe, expect, it } from "vitest";
import { which } from "../../../../libs/host/system/index.ts";
import { useStandIns } from "../../../support/stand-ins.ts";

/** Output and exit codes as in systemctl(1). A unit's state is a set of marker files. */
const SYSTEMCTL = `
  cd units; for unit; do :; done
  case "$1" in
    is-system-running) if [ -e offline ]; then echo offline; exit 1; fi; echo running; exit ;;
    is-active) if [ -e "$unit.active" ]; then echo active; exit; fi; echo inactive; exit 3 ;;
    is-enabled)
      if [ -e "$unit.masked" ]; then echo masked; exit 1; fi
      if [ ! -e "$unit" ]; then echo "Failed to get unit file state for $unit" >&2; exit 1; fi
      if [ -e "$unit.enabled" ]; then echo enabled; exit; fi
      echo disabled; exit 1 ;;
    show)
      if [ -e "$unit" ]; then echo LoadState=loaded; else echo LoadState=not-found; fi
      if [ -e stale ]; then echo NeedDaemonReload=yes; else echo NeedDaemonReload=no; fi
      echo 'After=a.target b.target'; echo 'ExecStart={ path=/bin/web ; argv[]=/bin/web --port=1 }'; exit ;;
    list-units) echo 'web.service loaded active running Web'; echo 'once.service loaded active exited Once'; exit ;;
    list-unit-files) echo 'web.service enabled enabled'; echo 'web@.service disabled enabled'; exit ;;
  esac
  echo "$*" >> log
  case "$1" in
    daemon-reload) rm -f stale ;;
    start|restart)
      if [ -e "$unit.masked" ]; then echo "Failed to start $unit: Unit $unit is masked." >&2; exit 1; fi
      if [ -e crashes ]; then rm -f "$unit.active"; else touch "$unit.active"; fi ;;
    stop) rm -f "$unit.active" ;;
    enable) touch "$unit.enabled" ;;
    disable) rm "$unit.enabled" ;;
    mask) touch "$unit.masked" ;;
    unmask) rm "$unit.masked" ;;
  esac`;

describe("with a stand-in for systemctl", () => {
  const machine = useStandIns({}, { systemctl: SYSTEMCTL });
  const log = async () => (await machine.shell("cat units/log")).split("\n").filter(Boolean);
  const watching = async (given: object, test = false) => {
    const watcher = { name: "web", watch: [{ test: "s0" }], ...given };
    return (
      await machine.run(
        [
          ["test.succeed_with_changes", {}],
          ["service.running", watcher],
        ],
        test,
      )
    )[1];
  };
  beforeEach(async () => {
    await machine.shell("rm -rf units; mkdir units; touch units/web.service units/log");
  });

  it("starts and enables, then stops and disables", async () => {
    expect(await machine.converge("service.running", { name: "web", enable: true })).toEqual({
      result: true,
      comment: "Service web has been enabled, and is running",
      changes: { web: true },
    });
    await machine.converge("service.dead", { name: "web", enable: false });
    await machine.converge("service.enabled", { name: "web" });
    await machine.converge("service.disabled", { name: "web" });
    expect(await log()).toEqual(
      ["start", "enable", "stop", "disable", "enable", "disable"].map((verb) => `${verb} web.service`),
    );
  });

  it("reacts to a watched change, after reading a changed unit file", async () => {
    await machine.shell("touch units/web.service.active units/stale");
    expect(await watching({}, true)).toMatchObject({
      result: null,
      comment: "Service is set to be restarted",
    });
    expect(await watching({})).toEqual({
      result: true,
      comment: "Service restarted",
      changes: { web: true },
    });
    await watching({ reload: true });
    await watching({ enable: true });
    expect(await log()).toEqual([
      "daemon-reload",
      ...["restart", "reload", "enable", "restart"].map((verb) => `${verb} web.service`),
    ]);
  });

  it("doesn't restart what it has just started", async () => {
    await watching({});
    expect(await log()).toEqual(["start web.service"]);
  });

  it("fails when the service dies at once", async () => {
    await machine.shell("touch units/crashes");
    expect(await machine.state("service.running", { name: "web" })).toMatchObject({
      result: false,
      comment: "Service web failed to start",
    });
  });

  it("masks, and starts a masked unit only when told to unmask it", async () => {
    expect((await machine.converge("service.masked", { name: "web" })).changes).toEqual({
      masked: { old: false, new: true },
    });
    await expect(machine.call("service.start", ["web"])).rejects.toThrow("is masked");
    await machine.converge("service.running", { name: "web", unmask: true });
  });

  it("tells a missing unit from a stopped one", async () => {
    expect((await machine.state("service.running", { name: "none" })).result).toBe(false);
    expect((await machine.state("service.running", { name: "none" }, true)).result).toBeNull();
    expect((await machine.state("service.dead", { name: "none" })).result).toBe(true);
    expect(await machine.call("service.missing", ["none"])).toBe(true);
  });

  it("only enables while systemd is offline", async () => {
    await machine.shell("touch units/offline");
    await machine.converge("service.running", { name: "web", enable: true });
    expect(await log()).toEqual(["enable web.service"]);
  });

  it("lists and shows units", async () => {
    expect(await machine.call("service.status", ["w*"])).toEqual({ web: false });
    expect(await machine.call("service.get_running")).toEqual(["web"]);
    expect(await machine.call("service.show", ["web"])).toMatchObject({
      After: ["a.target", "b.target"],
      ExecStart: { path: "/bin/web", "argv[]": "/bin/web --port=1" },
    });
  });

  it.each(["--now", "*", "a b", "../x"])("refuses %s as a unit", async (name) => {
    await expect(machine.call("service.stop", [name])).rejects.toThrow("one systemd unit");
  });
});

describe("with the real systemctl on a scratch root", () => {
  const machine = useStandIns({}, {});

  it("enables, disables and masks", async ({ skip }) => {
    skip(!which("systemctl"), "systemctl is not installed");
    const script = String.raw`mkdir -p usr/lib/systemd/system etc/systemd/system; pwd
      printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' > usr/lib/systemd/system/web.service`;
    const root = (await machine.shell(script)).trim();
    const ask = (fun: string, ...args: string[]) => machine.call(`service.${fun}`, args, { root });
    expect([
      await ask("enabled", "web"),
      await ask("available", "web"),
      await ask("available", "none"),
    ]).toEqual([false, true, false]);
    await ask("enable", "web");
    expect([await ask("enabled", "web"), await ask("get_enabled")]).toEqual([true, ["web"]]);
    await ask("disable", "web");
    await ask("mask", "web");
    expect([await ask("disabled", "web"), await ask("masked", "web")]).toEqual([true, true]);
    await ask("unmask", "web");
    expect(await ask("get_disabled")).toEqual(["web"]);
  });
});
