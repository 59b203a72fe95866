import { describe, expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

const publicKey = (filler: number) =>
  Buffer.concat([Buffer.from("\0\0\0\vssh-ed25519\0\0\0 "), Buffer.alloc(32, filler)]).toString("base64");

describe("the functions that change a host, in a throwaway root", () => {
  const name = "brine-bo";
  const machine = useThrowawayRoot({ tools: ["useradd", "openssl", "crontab", "ip", "sysctl", "git"] });

  it("adds and changes a user and a group", async () => {
    await machine.call("group.add", ["brine-dev", 54400]);
    await machine.call("user.add", [name, 54401], { fullname: "Bo", groups: "brine-dev" });
    await machine.call("user.chshell", [name, "/bin/false"]);
    await machine.call("user.chroomnumber", [name, 7]);
    expect(await machine.shell(`getent passwd ${name}`)).toMatch(
      /:54401:\d+:Bo,7:\/home\/brine-bo:\/bin\/false/,
    );
    for (const _ of [1, 2]) expect(await machine.call("group.deluser", ["brine-dev", name])).toBe(true);
    expect(await machine.call("user.list_groups", [name])).toEqual([name]);
    await machine.call("group.members", ["brine-dev", `${name},root`]);
    expect(await machine.call("group.info", ["brine-dev"])).toMatchObject({
      gid: 54400,
      members: [name, "root"],
    });
    await expect(machine.call("user.add", [name])).rejects.toThrow("already exists");
  });

  it("sets, locks and ages a password", async () => {
    const hash = await machine.call("shadow.gen_password", ["Hello world!", "saltstring"]);
    expect(hash).toMatch(/^\$6\$saltstring\$svn8UoSVapNtMuq1ukKS4tPQd8iKwSMHWjl/);
    await machine.call("shadow.set_password", [name, hash]);
    await machine.call("shadow.lock_password", [name]);
    await machine.call("shadow.set_maxdays", [name, 30]);
    expect(await machine.call("shadow.info", [name])).toMatchObject({
      passwd: `!${hash}`,
      max: 30,
      expire: -1,
    });
    expect(await machine.call("shadow.info", ["brine-none"])).toMatchObject({ name: "", max: "" });
    await expect(machine.call("shadow.set_password", [name, "x\nroot:"])).rejects.toThrow("must be a hash");
  });

  it("keeps exactly the given keys", async () => {
    const [a, b, c] = [1, 2, 3].map(publicKey);
    await machine.converge("ssh_auth.manage", {
      name: "k",
      user: name,
      ssh_keys: [a, `ssh-ed25519 ${b} bo`],
    });
    await machine.shell(`printf '# note\\nodd line\\n' >> ~${name}/.ssh/authorized_keys`);
    const { changes } = await machine.converge("ssh_auth.manage", {
      name: "k",
      user: name,
      ssh_keys: [a, c],
    });
    expect(changes).toEqual({ [b]: "Key removed", "odd line": "Key removed", [c]: "New" });
    expect(await machine.shell(`cat ~${name}/.ssh/authorized_keys`)).toBe(
      `ssh-ed25519 ${a}\n# note\nssh-ed25519 ${c}\n`,
    );
  });

  it("adds, lists and removes one key", async () => {
    const key = publicKey(4);
    const set = (options: string[]) => machine.call("ssh.set_auth_key", [name, key], { options });
    expect([await set([]), await set([]), await set(['from="a,b"', "no-pty"])]).toEqual([
      "new",
      "no change",
      "replace",
    ]);
    expect(await machine.call("ssh.auth_keys", [name])).toMatchObject({
      [key]: { enc: "ssh-ed25519", options: ['from="a,b"', "no-pty"] },
    });
    expect(await machine.call("ssh.rm_auth_key", [name, key])).toBe("Key removed");
  });

  it("sets a user's global git configuration", async () => {
    await machine.converge("git.config_set", { name: "user.name", value: "Bo", user: name, global: true });
    expect(await machine.shell(`stat -c %U ~${name}/.gitconfig`)).toBe(`${name}\n`);
  });

  it("edits a crontab", async () => {
    const set = (minute: number) => machine.call("cron.set_job", [name, minute, "*", "*", "*", "*", "date"]);
    expect([await set(1), await set(1), await set(2)]).toEqual(["new", "present", "updated"]);
    await machine.call("cron.set_env", [name, "A", "b"]);
    expect(await machine.call("cron.list_tab", [name])).toMatchObject({
      crons: [{ minute: "2", cmd: "date", identifier: null }],
      env: [{ name: "A", value: "b" }],
    });
    expect(await machine.call("cron.rm_job", [name, "date"])).toBe("removed");
  });

  it("edits the hosts file", async () => {
    await machine.shell("printf '10.0.0.1 a # why\\n10.0.0.2   b\\n10.0.0.1 c\\n' > /etc/hosts");
    await machine.converge("host.only", { name: "10.0.0.1", hostnames: ["x", "y"] });
    expect(await machine.shell("cat /etc/hosts")).toBe("10.0.0.1\t\tx y\t\t# why\n10.0.0.2   b\n");
    await machine.call("hosts.add_host", ["10.0.0.2", "d"]);
    await machine.call("hosts.set_host", ["10.0.0.1", ""]);
    expect(await machine.call("hosts.list_hosts")).toEqual({ "10.0.0.2": { aliases: ["b", "d"] } });
  });

  it("reads routes, and sets a parameter of its own network", async () => {
    await machine.shell(`ip link add v0 type veth peer name v1; ip link set v0 up; ip link set v1 up
      ip address add 192.0.2.10/24 dev v0; ip route add default via 192.0.2.1`);
    expect(await machine.call("network.default_route", ["inet"])).toEqual([
      {
        addr_family: "inet",
        destination: "0.0.0.0",
        gateway: "192.0.2.1",
        netmask: "0.0.0.0",
        flags: "UG",
        interface: "v0",
      },
    ]);
    expect(await machine.call("network.get_route", ["198.51.100.1"])).toMatchObject({
      gateway: "192.0.2.1",
      source: "192.0.2.10",
    });
    const parameter = "net.ipv4.conf.v0.arp_ignore";
    expect(await machine.call("sysctl.persist", [parameter, 2, "/etc/brine.conf"])).toBe("Updated");
    expect(await machine.call("sysctl.get", [parameter])).toBe("2");
    expect(await machine.call("sysctl.show", ["/etc/brine.conf"])).toEqual({ [parameter]: "2" });
  });

  it("deletes them", async () => {
    await machine.call("user.delete", [name], { remove: true });
    await machine.call("group.delete", ["brine-dev"]);
    expect([
      await machine.call("user.info", [name]),
      await machine.call("group.info", ["brine-dev"]),
    ]).toEqual([{}, {}]);
  });
});
