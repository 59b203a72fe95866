import { describe, expect, it } from "vitest";
import { which } from "../../../../libs/host/system/index.ts";
import { useStandIns } from "../../../support/stand-ins.ts";

describe("a unit's name", () => {
  const machine = useStandIns({}, { systemctl: "exit 1" });

  it.each(["--now", "*", "a b", "../x"])("is not %s", async (name) => {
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
