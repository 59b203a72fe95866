import { describe, expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

// The throwaway root has a network namespace, and so a firewall, of its own.
const machine = useThrowawayRoot({ tools: ["iptables", "nft"], setUp: "rm -rf /etc/iptables /etc/nftables" });

describe("with the real iptables", () => {
  const rules = async (words = "-S INPUT") =>
    (await machine.shell(`iptables ${words} | grep '^-A' || true`)).split("\n").slice(0, -1);
  const ssh = { chain: "INPUT", jump: "ACCEPT", dport: 22, proto: "tcp", match: "state", connstate: "NEW" };

  it.each([
    [ssh, "-p tcp -m state --state NEW -m tcp --dport 22 -j ACCEPT"],
    [
      {
        "log-prefix": "in: ",
        jump: "LOG",
        dports: [80, "!443"],
        protocol: "tcp",
        source: "not 10.0.0.0/8",
        comment: 'a "b" $(c)',
      },
      '! -s 10.0.0.0/8 -p tcp -m multiport ! --dports 80,443 -m comment --comment "a \\"b\\" $(c)" -j LOG --log-prefix "in: "',
    ],
    [
      {
        "in-interface": "notun0",
        proto: "tcp",
        "tcp-flags": "SYN,ACK SYN",
        jump: "REJECT",
        "reject-with": "tcp-reset",
      },
      "-i notun0 -p tcp -m tcp --tcp-flags SYN,ACK SYN -j REJECT --reject-with tcp-reset",
    ],
  ])("appends and deletes %j", async (given, listed) => {
    await machine.converge("iptables.append", { chain: "INPUT", ...given });
    expect(await rules()).toEqual([`-A INPUT ${listed}`]);
    await machine.converge("iptables.delete", { chain: "INPUT", ...given });
  });

  it("predicts a jump to a chain that is still to come, inserts, and keeps a chain that is in use", async () => {
    const jump = { chain: "INPUT", jump: "mine", position: 1 };
    expect((await machine.state("iptables.insert", jump, true)).result).toBeNull();
    await machine.converge("iptables.chain_present", { name: "mine" });
    await machine.converge("iptables.append", { rules: [ssh, { chain: "mine", jump: "DROP" }] });
    await machine.converge("iptables.insert", jump);
    expect((await rules())[0]).toBe("-A INPUT -j mine");
    expect((await machine.state("iptables.chain_absent", { name: "mine" })).result).toBe(false);
    expect(await rules("-S mine")).toEqual(["-A mine -j DROP"]);
    await machine.converge("iptables.delete", jump);
    await machine.converge("iptables.chain_absent", { name: "mine" });
    expect(await rules()).toHaveLength(1);
  });

  it("saves, though not in test mode, and again when the file has drifted", async () => {
    await machine.state("iptables.append", { ...ssh, save: true }, true);
    expect(await machine.shell("ls /etc")).not.toMatch(/^iptables$/m);
    await machine.converge("iptables.set_policy", { chain: "FORWARD", policy: "DROP", save: true });
    await machine.shell("sed -i /dport/d /etc/iptables/rules.v4");
    await machine.state("iptables.append", { ...ssh, save: true });
    expect(await machine.call("iptables.get_saved_rules")).toMatchObject({
      filter: {
        FORWARD: { policy: "DROP" },
        INPUT: { rules: [{ destination_port: ["22"], jump: ["ACCEPT"] }] },
      },
    });
  });

  it("keeps the families and tables apart, flushes, and fails on an option that iptables lacks", async () => {
    await machine.converge("iptables.append", { ...ssh, family: "ipv6" });
    await machine.converge("iptables.append", {
      table: "nat",
      chain: "PREROUTING",
      "to-ports": 81,
      jump: "REDIRECT",
      proto: "tcp",
    });
    await machine.converge("iptables.flush", { chain: "INPUT" });
    expect(
      await machine.call("iptables.check", [
        "filter",
        "INPUT",
        "-p tcp -m state --state NEW --dport 22 -j ACCEPT",
        "ipv6",
      ]),
    ).toBe(true);
    for (const state of ["append", "delete"])
      expect((await machine.state(`iptables.${state}`, { ...ssh, dprot: 1 })).comment).toContain("--dprot");
  });
});

describe("with the real nft", () => {
  const place = { family: "inet", table: "wall", chain: "input" };
  const listing = () => machine.shell("nft -s list table inet wall");

  it("makes a table and a chain with a hook, and sets its policy", async () => {
    expect((await machine.state("nftables.append", { ...place, jump: "accept" }, true)).result).toBeNull();
    await machine.converge("nftables.table_present", { name: "wall", family: "inet" });
    await machine.converge("nftables.chain_present", {
      name: "input",
      family: "inet",
      table: "wall",
      table_type: "filter",
      hook: "input",
      priority: -5,
    });
    await machine.converge("nftables.set_policy", { ...place, policy: "DROP" });
    expect(await listing()).toContain("hook input priority filter - 5; policy drop;");
  });

  it.each([
    [
      { proto: "tcp", dport: 22, connstate: "new,established", counter: true, jump: "ACCEPT" },
      "ct state { established, new } counter tcp dport 22 accept",
    ],
    [
      { if: "eth0", source: "fe80::/64", proto: "udp", dports: "547,546", jump: "accept" },
      'iifname "eth0" ip6 saddr fe80::/64 udp dport { 546, 547 } accept',
    ],
    [{ proto: "icmp", jump: "accept" }, "meta l4proto icmp accept"],
    [
      { proto: "tcp", sport: "1:9", jump: "reject", "reject-with": "tcp reset" },
      "tcp sport 1-9 reject with tcp reset",
    ],
  ])("adds %j once, however nft spells it", async (given, listed) => {
    await machine.converge("nftables.append", { ...place, ...given });
    expect(await listing()).toContain(`\t\t${listed}\n\t}\n}`);
  });

  it("inserts, saves what nft can load, deletes and flushes", async () => {
    const rule = { ...place, if: "lo", jump: "accept" };
    await machine.converge("nftables.insert", { ...rule, save: true });
    const saved = await listing();
    expect(saved).toContain('policy drop;\n\t\tiifname "lo" accept\n');
    await machine.converge("nftables.delete", rule);
    await machine.converge("nftables.flush", place);
    await machine.converge("nftables.chain_absent", { name: "input", family: "inet", table: "wall" });
    await machine.converge("nftables.table_absent", { name: "wall", family: "inet" });
    expect((await machine.state("nftables.flush", place)).result).toBe(false);
    await machine.shell("sed -n '/^table inet wall/,/^}/p' /etc/nftables | nft -f -");
    expect(await listing()).toBe(saved);
  });

  it("takes no second command in a rule", async () => {
    expect(
      (await machine.state("nftables.append", { ...place, jump: "accept; flush ruleset" }, true)).comment,
    ).toContain("without a semicolon");
  });
});
