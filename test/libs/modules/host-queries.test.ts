import { expect, test } from "vitest";
import { dict } from "../../../libs/python/index.ts";
import { scratchMinion } from "../../support/scratch-minion.ts";

const anyNumber = expect.any(Number);

test.each([
  ["network.ip_addrs", ["lo", true], expect.arrayContaining(["127.0.0.1"])],
  ["network.ip_addrs", ["lo"], expect.not.arrayContaining(["127.0.0.1"])],
  ["network.interfaces", [], { lo: { up: true, hwaddr: "00:00:00:00:00:00" } }],
  ["network.ifacestartswith", ["127.0"], expect.arrayContaining(["lo"])],
  ["network.calc_net", ["10.1.2.3", "255.255.240.0"], "10.1.0.0/20"],
  ["network.ip_in_subnet", ["2001:db8::1", "2001:db8::/32"], true],
  ["network.ip_in_subnet", ["10.0.0.1", "::/0"], false],
  ["network.convert_cidr", ["10.0.0.0/23"], { netmask: "255.255.254.0", broadcast: "10.0.1.255" }],
  [
    "status.all_status",
    [],
    {
      meminfo: { MemTotal: { unit: "kB" } },
      cpustats: { cpu: { idle: anyNumber } },
      netdev: { lo: { tx_bytes: anyNumber } },
    },
  ],
  ["status.diskusage", ["/"], { "/": { available: anyNumber, total: anyNumber } }],
  ["status.procs", [], { [process.pid]: { cmd: expect.stringContaining("node") } }],
  ["status.time", ["%Y"], expect.stringMatching(/^\d{4}$/)],
  ["status.ping_master", ["master.invalid"], false],
  ["disk.percent", ["/"], expect.stringMatching(/^\d+%$/)],
  ["disk.usage", [], { "/": { "1K-blocks": expect.stringMatching(/^\d+$/) } }],
  ["environ.get", ["constructor", "unset"], "unset"],
  ["user.info", ["root"], { uid: 0, groups: expect.arrayContaining(["root"]) }],
  ["group.info", ["root"], { gid: 0 }],
])("%s %j", async (fun, args, value) => {
  expect(await (await scratchMinion()).run(fun, args)).toMatchObject({ value, retcode: 0 });
});

test("ping_master knows the master by its configured name or its address", async () => {
  const minion = await scratchMinion({
    opts: { master: "hub.test" },
    host: { pingMaster: async () => "[::1]:4222" },
  });
  const answers = ["hub.test", "::1", "other.test"].map((name) => minion.value("status.ping_master", [name]));
  expect(await Promise.all(answers)).toEqual([true, true, false]);
});

test("saltutil shows and signals running jobs", async () => {
  const jid = "20260101000000000001";
  const job = {
    jid,
    pid: 42,
    fun: "test.sleep",
    args: [90],
    kwargs: dict(),
    target: "*",
    targetType: "glob",
    user: "ann",
  };
  const { value } = await scratchMinion({
    host: { runningJobs: async () => [job], signalJob: async (wanted) => (wanted === jid ? 42 : undefined) },
  });
  expect(await value("saltutil.find_job", [BigInt(jid)])).toMatchObject({ jid, arg: [90], tgt_type: "glob" });
  expect(await value("saltutil.is_running", ["state.*"])).toEqual([]);
  expect(await value("saltutil.signal_job", [jid, "hup"])).toBe(`Signal 1 sent to job ${jid} at pid 42`);
  expect(await value("saltutil.kill_job", ["1"])).toBe("");
});
