import { describe, expect, it } from "vitest";
import { useThrowawayRoot } from "../../support/throwaway-root.ts";

/** No namespace has kernel modules of its own, so scripts stand in for kmod's programs. */
const SET_UP = String.raw`
  program() { rm -f "/usr/sbin/$1"; printf '#!/bin/sh\n%s\n' "$2" > "/usr/sbin/$1"; chmod +x "/usr/sbin/$1"; }
  echo 'Module Size Used by' > /run/loaded; echo '#br-netfilter' > /etc/modules
  program lsmod 'cat /run/loaded'
  program rmmod 'sed -i "/^$(echo $1 | tr - _) /d" /run/loaded'
  program modprobe 'case "$*" in
    "--show-depends ext4") echo builtin ext4 ;;
    --show-depends*) exit 1 ;;
    br?netfilter) grep -q ^br_ /run/loaded || printf "bridge 9 1 br_netfilter\nbr_netfilter 3 0\n" >> /run/loaded ;;
    blocked|ext4) ;;
    *) echo "FATAL: Module $1 not found" >&2; exit 1 ;; esac'
  program newaliases 'test ! -e /run/broken && cp /etc/aliases /etc/aliases.db'
  ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime; echo Etc/UTC > /etc/timezone; rm -f /etc/adjtime
  rm -f /usr/lib/locale/locale-archive; printf '# de_DE ISO-8859-1\n# de_DE.UTF-8 UTF-8\n' > /etc/locale.gen
  printf 'LANG="C"\nLC_TIME=C\n' > /etc/default/locale
  touch /var/one /var/one-more; mkdir -p states`;

const machine = useThrowawayRoot({
  tools: ["locale-gen", "update-alternatives", "debconf-communicate"],
  setUp: SET_UP,
});

describe("timezone", () => {
  it("sets the zone and the hardware clock's, and repairs Debian's record of the name", async () => {
    expect((await machine.state("timezone.system", { name: "UTC" })).changes).toEqual({});
    await machine.call("timezone.set_hwclock", ["localtime"]);
    expect((await machine.converge("timezone.system", { name: "Asia/Tokyo" })).changes).toEqual({
      timezone: "Asia/Tokyo",
      utc: true,
    });
    expect([await machine.call("timezone.get_zone"), await machine.call("timezone.get_offset")]).toEqual([
      "Asia/Tokyo",
      "+0900",
    ]);
    await machine.shell("echo Etc/UTC > /etc/timezone");
    await machine.converge("timezone.system", { name: "Asia/Tokyo" });
  });

  it.each(["Asia/Tokio", "Asia", "../../../etc/passwd", "leapseconds"])("refuses %s", async (name) => {
    expect((await machine.state("timezone.system", { name })).result).toBe(false);
  });
});

describe("locale", () => {
  it("generates a locale, and makes it the system's", async () => {
    await machine.converge("locale.present", { name: "de_DE" });
    await machine.converge("locale.system", { name: "de_DE" });
    expect(
      await machine.shell("cat /etc/locale.gen /etc/default/locale; LC_ALL=de_DE date -d 2020-10-01 +%B"),
    ).toBe("de_DE ISO-8859-1\n# de_DE.UTF-8 UTF-8\nLANG=de_DE\nLC_TIME=C\nOktober\n");
    expect(await machine.call("locale.avail", ["C.UTF-8 UTF-8"])).toBe(true);
  });

  it("sets none that doesn't exist", async () => {
    expect((await machine.state("locale.system", { name: "xx_XX.UTF-8" })).comment).toContain(
      "no definition",
    );
    expect(await machine.call("locale.get_locale")).toBe("de_DE");
  });
});

describe("kmod", () => {
  it("loads and lists a module, whichever way its name is spelled, and undoes both", async () => {
    const module = { name: "br-netfilter", persist: true };
    expect((await machine.converge("kmod.present", module)).changes).toEqual({
      br_netfilter: "loaded",
      bridge: "loaded",
    });
    expect(await machine.shell("cat /etc/modules")).toBe("br-netfilter\n");
    await machine.call("kmod.remove", ["br_netfilter"]);
    await machine.converge("kmod.absent", module);
    expect(await machine.shell("cat /etc/modules")).toBe("#br-netfilter\n");
  });

  it("counts a built-in module as present, and fails for those that didn't load", async () => {
    expect((await machine.state("kmod.present", { name: "ext4" })).result).toBe(true);
    const { result, comment } = await machine.state("kmod.present", {
      name: "some modules",
      mods: ["nope", "blocked", "ext4"],
    });
    expect(result).toBe(false);
    expect(comment).toMatch(
      /^Failed to load kernel module nope: FATAL.*\nFailed to load kernel module blocked: modprobe didn't[^\n]*$/,
    );
  });
});

describe("alternatives", () => {
  const choice = (path: string, priority: number) => ({
    name: "thing",
    link: "/usr/bin/thing",
    path,
    priority,
  });

  it("registers, reprioritises, chooses and removes", async () => {
    await machine.converge("alternatives.install", choice("/var/one-more", 20));
    await machine.converge("alternatives.install", choice("/var/one", 10));
    await machine.converge("alternatives.install", choice("/var/one", 30));
    expect(await machine.call("alternatives.show_current", ["thing"])).toBe("/var/one");
    await machine.converge("alternatives.set", { name: "thing", path: "/var/one-more" });
    await machine.converge("alternatives.auto", { name: "thing" });
    expect(
      (await machine.converge("alternatives.remove", { name: "thing", path: "/var/one" })).changes,
    ).toEqual({ path: "/var/one-more" });
    expect((await machine.state("alternatives.set", { name: "thing", path: "/var/one" })).result).toBe(false);
    await machine.converge("alternatives.remove", { name: "thing", path: "/var/one-more" });
  });
});

describe("debconf", () => {
  it("sets answers, and shows no password", async () => {
    const data = {
      "demo/start": { type: "boolean", value: "false" },
      "demo/title": { type: "string", value: "two words # and more" },
      "demo/secret": { type: "password", value: "hunter2" },
    };
    expect(JSON.stringify(await machine.state("debconf.set", { name: "demo", data }, true))).not.toContain(
      "hunter2",
    );
    expect((await machine.converge("debconf.set", { name: "demo", data })).changes).toEqual({
      "demo/start": "false",
      "demo/title": "two words # and more",
      "demo/secret": "(password hidden)",
    });
  });

  it("sets those of a template", async () => {
    await machine.shell(
      String.raw`printf '# answers\r\ndemo demo/title string {{ title }}\r\ndemo\tdemo/empty\tstring\r\n' > states/answers`,
    );
    await machine.converge("debconf.set_file", {
      source: "salt://answers",
      template: "jinja",
      context: { title: "new" },
    });
    expect(await machine.shell("debconf-show demo | grep title")).toBe("* demo/title: new\n");
  });
});

describe("alias", () => {
  it("replaces an alias with its continuation, and keeps the other lines", async () => {
    await machine.shell(
      String.raw`printf '# mail\nRoot:\ta,\n\tb # admins\npipe: "|/bin/x #1"\n' > /etc/aliases`,
    );
    expect((await machine.state("alias.present", { name: "root", target: ["a", "b"] })).changes).toEqual({});
    await machine.converge("alias.present", { name: "root", target: ["c", "d"] });
    await machine.converge("alias.present", { name: "www", target: "root" });
    await machine.converge("alias.absent", { name: "www" });
    expect(await machine.shell("cat /etc/aliases.db")).toBe(
      '# mail\nroot: c, d # admins\npipe: "|/bin/x #1"\n',
    );
    expect(await machine.call("aliases.list_aliases")).toEqual({ root: "c, d", pipe: '"|/bin/x #1"' });
  });

  it("fails until newaliases works", async () => {
    await machine.shell("touch /run/broken");
    for (const _ of [1, 2])
      expect((await machine.state("alias.present", { name: "www", target: "root" })).result).toBe(false);
  });
});

describe("in test mode, on a host without the program", () => {
  const states: [string, Record<string, unknown>][] = [
    ["kmod.present", { name: "loop" }],
    ["iptables.append", { chain: "INPUT", jump: "ACCEPT" }],
    ["nftables.table_present", { name: "filter" }],
    ["firewalld.present", { name: "public" }],
    ["selinux.boolean", { name: "httpd_can_network_connect", value: true }],
    ["debconf.set", { name: "demo", data: { "demo/a": { type: "string", value: "b" } } }],
    ["ssh_known_hosts.present", { name: "example.invalid", user: "nobody-yet" }],
  ];

  it("predicts a change only when an earlier state may install it", async () => {
    await machine.shell(
      "for name in lsmod iptables nft firewall-cmd semanage debconf-communicate; do rm -f /usr/sbin/$name /usr/bin/$name; done",
    );
    const results = async (first: typeof states) =>
      (await machine.run([...first, ...states], true)).map(({ result }) => result);
    expect(await results([])).toEqual(states.map(() => false));
    expect(await results([["cmd.run", { name: "true" }]])).toEqual([null, ...states.map(() => null)]);
  });
});
