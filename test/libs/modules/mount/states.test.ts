import { describe, expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

/** Swap is the kernel's, and no namespace has its own, so these two stand in for util-linux's. */
const SET_UP = String.raw`
  printf '# the root\nUUID="abc" / ext4 errors=remount-ro 0 1\n' > /etc/fstab
  touch /run/swaps; rm /usr/sbin/swapon /usr/sbin/swapoff
  printf '#!/bin/sh\ncase $1 in --show*) cat /run/swaps ;; *) ls "$2" && echo "$2 file 1048576 0 -2" >> /run/swaps ;; esac' > /usr/sbin/swapon
  printf '#!/bin/sh\n: > /run/swaps' > /usr/sbin/swapoff
  chmod +x /usr/sbin/swapon /usr/sbin/swapoff`;

describe("with the real mount", () => {
  const machine = useThrowawayRoot({ tools: ["mount", "findmnt", "swapon"], setUp: SET_UP });
  const scratch = { name: "/var/my scratch/", device: "tmpfs", fstype: "tmpfs", mkmnt: true };
  const optionsOf = (path: string) => machine.shell(`findmnt -n -o OPTIONS '${path}'`);

  it("mounts, and writes the fstab without touching its other lines", async () => {
    const { changes } = await machine.converge("mount.mounted", {
      ...scratch,
      opts: "size=1M,mode=0750,noexec,nofail",
    });
    expect(changes).toEqual({ mount: true, persist: "new" });
    expect(await machine.shell("cat /etc/fstab")).toBe(
      '# the root\nUUID="abc" / ext4 errors=remount-ro 0 1\ntmpfs\t\t/var/my\\040scratch\ttmpfs\tsize=1M,mode=0750,noexec,nofail\t0 0\n',
    );
    expect(await machine.call("mount.active")).toMatchObject({ "/var/my scratch": { fstype: "tmpfs" } });
    expect(await machine.call("mount.fstab")).toMatchObject({
      "/": { opts: ["errors=remount-ro"], pass: "1" },
    });
  });

  it("remounts for options that were changed, dropped or drifted, and keeps the data", async () => {
    await machine.shell("echo kept > '/var/my scratch/file'");
    const wanted = { ...scratch, opts: ["size=1%", "mode=750"] };
    expect((await machine.converge("mount.mounted", wanted)).changes).toEqual({
      umount: "Forced remount because options (noexec,size=1%) changed",
      persist: "update",
    });
    expect(await optionsOf("/var/my scratch")).not.toContain("noexec");
    for (const drift of ["size=2m", "ro"]) {
      await machine.shell(`mount -o remount,${drift} tmpfs '/var/my scratch'`);
      await machine.converge("mount.mounted", wanted);
      expect((await optionsOf("/var/my scratch")).split(",")).not.toContain(drift.replace("2m", "2048k"));
    }
    expect(await machine.shell("cat '/var/my scratch/file'")).toBe("kept\n");
  });

  it("fails when a remount can't bring an option into force", async () => {
    const report = await machine.state("mount.mounted", { ...scratch, opts: "mode=700" });
    expect(report).toMatchObject({
      result: false,
      comment: expect.stringContaining("without the options mode=700"),
    });
  });

  it("replaces a bind mount of another folder, but not for a source that is missing", async () => {
    await machine.shell("mkdir /var/one /var/two /var/view; touch /var/two/second");
    const bind = { name: "/var/view", fstype: "none", opts: "bind,ro" };
    await machine.converge("mount.mounted", { ...bind, device: "/var/one" });
    expect((await machine.state("mount.mounted", { ...bind, device: "/var/three" })).result).toBe(false);
    expect(await machine.call("mount.is_mounted", ["/var/view"])).toBe(true);
    await machine.converge("mount.mounted", { ...bind, device: "/var/two" });
    expect(await machine.shell("ls /var/view; grep -c /var/view /etc/fstab")).toBe("second\n1\n");
    expect(await optionsOf("/var/view")).toMatch(/^ro,/);
  });

  it("unmounts only the named device, and purges its entry", async () => {
    expect(
      (await machine.state("mount.unmounted", { name: "/var/view", device: "/var/one" })).changes,
    ).toEqual({});
    const { changes } = await machine.converge("mount.unmounted", {
      name: "/var/view",
      device: "/var/two",
      persist: true,
    });
    expect(changes).toEqual({ umount: true, persist: "purged" });
  });

  it("lists nothing that failed to mount", async () => {
    const missing = { name: "/var/view", device: "/dev/no-such-disk", fstype: "ext4" };
    for (const opts of ["defaults", "nofail"])
      expect((await machine.state("mount.mounted", { ...missing, opts })).result).toBe(false);
    expect(await machine.shell("cat /etc/fstab")).not.toContain("no-such-disk");
  });

  it("keeps entries of the fstab", async () => {
    const entry = { name: "tmpfs", fs_file: "/var/one", fs_vfstype: "tmpfs" };
    await machine.converge("mount.fstab_present", entry);
    expect(await machine.call("mount.is_mounted", ["/var/one"])).toBe(true);
    expect(
      (await machine.state("mount.fstab_present", { ...entry, fs_passno: 2, not_change: true })).changes,
    ).toEqual({});
    await machine.converge("mount.fstab_absent", { name: "tmpfs", fs_file: "/var/one/" });
    expect(await machine.call("mount.set_fstab", ["/", "UUID=abc", "ext4", "errors=remount-ro", 0, 1])).toBe(
      "present",
    );
    expect(await machine.call("mount.set_fstab", ["/", "UUID=def", "ext4"])).toBe("change");
    expect(await machine.shell("grep UUID /etc/fstab")).toBe("UUID=def\t\t/\text4\tdefaults\t0 0\n");
  });

  it("activates swap, through a link too, and lists it once", async () => {
    await machine.shell("touch /var/swapfile; ln -s swapfile /var/swaplink");
    expect((await machine.converge("mount.swap", { name: "/var/swapfile" })).changes).toMatchObject({
      size: "1024",
      persist: "new",
    });
    expect((await machine.state("mount.swap", { name: "/var/swaplink" })).changes).toEqual({});
    expect(await machine.call("mount.swapoff", ["/var/swapfile"])).toBe(true);
    expect((await machine.state("mount.swap", { name: "/var/nothing" })).result).toBe(false);
    expect(await machine.shell("grep -c swap /etc/fstab")).toBe("1\n");
  });
});
