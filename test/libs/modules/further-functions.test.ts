import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { totalmem } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { fromPlain, toPlain } from "../../../libs/python/index.ts";
import { scratchHost } from "./file/support.ts";

const served = {
  "app/defaults.yaml": "port: 80\nnone: null",
  "app/map.jinja": "{% import_yaml 'app/defaults.yaml' as d %}{% set app = {'port': d.port + 1} %}",
  "app/deep/init.sls": "",
};

async function minion(files = {}) {
  const host = await scratchHost(files, { served, grains: { os_family: "Debian" } });
  const call = async (fun, args = [], kwargs = {}) =>
    toPlain(await host.context.call(fun, fromPlain(args), fromPlain(kwargs)));
  return { ...host, call };
}

test.each([
  ["defaults.get", ["app:port"], 80],
  ["defaults.get", ["app:none", 1], null],
  ["defaults.get", ["other:port", 1], 1],
  ["slsutil.file_exists", ["app/map.jinja"], true],
  ["slsutil.file_exists", ["app"], false],
  ["slsutil.dir_exists", ["app/deep"], true],
  ["slsutil.path_exists", ["../states"], false],
  ["slsutil.findup", ["app/deep", ["no", "map.jinja"]], "app/map.jinja"],
  ["jinja.load_map", ["app/map.jinja", "app"], { port: 81 }],
  ["jinja.import_yaml", ["app/defaults.yaml"], { port: 80, none: null }],
  ["cp.cache_dir", ["salt://app/deep"], [expect.stringMatching(/init.sls$/)]],
  ["config.items", [], expect.objectContaining({ id: "test-minion", master_type: "str" })],
  ["test.provider", ["pkg"], "aptpkg"],
  ["test.providers", [], expect.objectContaining({ systemd_service: "service", file: "file" })],
  ["sys.list_state_functions", ["host"], ["host.absent", "host.only", "host.present"]],
  [
    "sys.state_doc",
    ["file.absent"],
    { "file.absent": expect.stringMatching(/^file.absent\(name\)\n\nRemoves/) },
  ],
  ["minion.list", [], expect.objectContaining({ minions: [] })],
  ["ps.total_physical_memory", [], totalmem()],
  [
    "state.template_str",
    ["{{ 1 + 1 }}x: test.nop"],
    { "test_|-2x_|-2x_|-nop": expect.objectContaining({ result: true }) },
  ],
  ["state.template_str", ["{{ nope }}"], [expect.stringMatching(/line 1.*nope/)]],
])("%s %j", async (fun, args, expected) => {
  expect(await (await minion()).call(fun, args)).toEqual(expected);
});

test("dnsutil.serial advances only when told to", async () => {
  const { call } = await minion();
  await call("grains.setval", ["dnsserial_z", "2999010101"]);
  const serials = [
    await call("dnsutil.serial", ["z"]),
    await call("dnsutil.serial", ["z", true]),
    await call("dnsutil.serial", ["z"]),
  ];
  expect(serials).toEqual(["2999010101", "2999010102", "2999010102"]);
  expect(await call("dnsutil.serial")).toMatch(/^20\d{6}01$/);
});

test("archives are made, listed and unpacked", async () => {
  const { call, at, root, list } = await minion({ "in/a.txt": "a", "in/b.log": "b", "taken/in/a.txt/x": "" });
  await call("archive.tar", ["czf", at("t.tgz"), "in/*.txt"], { cwd: root });
  expect(await call("archive.list", [at("t.tgz")])).toEqual(["in/a.txt"]);
  await call("archive.zip", [at("z.zip"), "in"], { cwd: root });
  expect(await call("archive.unzip", [at("z.zip"), at("out"), "*.log"])).toEqual(["in/", "in/a.txt"]);
  await expect(call("archive.unzip", [at("z.zip"), at("taken")])).rejects.toThrow("in the way");
  await call("archive.gzip", [at("out/in/a.txt")]);
  expect([list("out"), list("taken")]).toEqual([
    ["in", "in/a.txt.gz"],
    ["in", "in/a.txt", "in/a.txt/x"],
  ]);
  await expect(call("archive.tar", ["xf", at("none")])).rejects.toThrow("No such file");
});

test("a process is found, and ended by its id", async () => {
  const { call } = await minion();
  const mark = randomUUID();
  const child = spawn("sh", ["-c", "echo; read line", mark]);
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
  expect(await call("ps.pgrep", [mark], { full: true })).toEqual([child.pid]);
  expect(await call("ps.pgrep", [mark])).toBeNull();
  expect(await call("ps.pkill", [mark], { full: true, signal: 0 })).toEqual({ killed: [child.pid] });
  await expect(call("ps.kill_pid", [0, 0])).rejects.toThrow("above 0");
  const ended = once(child, "exit");
  await call("ps.kill_pid", [child.pid]);
  expect(await ended).toEqual([null, "SIGTERM"]);
});

test("a listening port is listed and reached", async () => {
  const { call } = await minion();
  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { port } = server.address();
  expect(await call("network.connect", ["127.0.0.1", port], { timeout: 60 })).toMatchObject({ result: true });
  expect(await call("network.netstat")).toContainEqual(
    expect.objectContaining({ proto: "tcp", "local-address": `127.0.0.1:${port}`, state: "LISTEN" }),
  );
});

test("disk.blkid reads an image", async () => {
  const { call, at } = await minion({ swap: Buffer.alloc(1 << 20) });
  execFileSync("/sbin/mkswap", ["-L", "a b", at("swap")], { stdio: "ignore" });
  expect(await call("disk.blkid", [at("swap")])).toMatchObject({
    [at("swap")]: { LABEL: "a b", TYPE: "swap" },
  });
});
