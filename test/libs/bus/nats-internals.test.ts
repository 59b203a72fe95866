import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { ensureBroker } from "../../../infra/sandbox/index.ts";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { headers, openConnection } from "../../../libs/bus/nats-internals.ts";
import { PACKAGE_ROOT, until } from "../../support/commands.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

let folder: ScratchFolder;
let broker: ChildProcess;
let port: number;
let connection: Awaited<ReturnType<typeof openConnection>>;

const open = (more = {}) =>
  openConnection({ servers: `127.0.0.1:${port}`, user: "ann", pass: "secret", reconnect: false, ...more });
const pendingRequests = () => connection.protocol.muxSubscriptions.size();

beforeAll(async () => {
  folder = new ScratchFolder();
  port = await freePort();
  folder.write(
    "broker.conf",
    `listen: "127.0.0.1:${port}"
    authorization { users: [{ user: ann, password: secret, permissions: { publish: { deny: forbidden } } }] }`,
  );
  broker = spawn(ensureBroker(console.log), ["-c", folder.path("broker.conf")], { stdio: "ignore" });
});
afterAll(async () => {
  if (broker?.kill("SIGKILL")) await once(broker, "exit");
  folder.remove();
});
beforeEach(async () => {
  connection = await until(open);
  connection.subscribe("silent", { callback: () => undefined });
});
afterEach(() => connection.close());

it("is written for the one version that package.json allows", () => {
  const manifest = (of) => JSON.parse(readFileSync(join(PACKAGE_ROOT, of, "package.json"), "utf8"));
  expect(manifest(".").dependencies.nats).toBe(manifest("node_modules/nats").version);
});

it("gives each of many requests its own reply, with headers, and forgets them", async () => {
  connection.subscribe("echo", {
    callback: (_, message) => message.respond(`${message.string()} ${message.headers.get("Colour")}`),
  });
  const colour = headers();
  colour.set("Colour", "red");
  const words = Array.from({ length: 100 }, (_, index) => `word${index}`);
  const replies = words.map((word) => connection.request("echo", word, { timeout: 60_000, headers: colour }));
  expect(pendingRequests()).toBe(100);
  expect((await Promise.all(replies)).map((reply) => reply.string())).toEqual(
    words.map((word) => `${word} red`),
  );
  expect(pendingRequests()).toBe(0);
});

it.each([
  ["503", "nobody", "", 60_000],
  ["TIMEOUT", "silent", "", 1],
  ["PERMISSIONS_VIOLATION", "forbidden", "", 60_000],
  ["MAX_PAYLOAD_EXCEEDED", "silent", "x".repeat(2 ** 21), 60_000],
])("fails a request with %s, and forgets it", async (code, subject, payload, timeout) => {
  await expect(connection.request(subject, payload, { timeout })).rejects.toMatchObject({ code });
  expect(pendingRequests()).toBe(0);
});

it("fails the requests of a connection that closes, and later ones", async () => {
  const waiting = connection.request("silent", "", { timeout: 600_000 }).catch((error) => error);
  await connection.close();
  expect(await waiting).toBeInstanceOf(Error);
  await expect(connection.request("silent")).rejects.toMatchObject({ code: "CONNECTION_CLOSED" });
});

it("connects from the address that it is given", async () => {
  const other = await open({ localAddress: "127.0.0.2" });
  onTestFinished(() => other.close());
  expect([connection.info.client_ip, other.info.client_ip]).toEqual(["127.0.0.1", "127.0.0.2"]);
});

it("closes the socket when the handshake times out", async () => {
  const mute = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
  onTestFinished(() => void mute.close());
  await once(mute, "listening");
  const closed = once(mute, "connection").then(([socket]) => once(socket, "close"));
  await expect(open({ servers: `127.0.0.1:${mute.address().port}`, timeout: 500 })).rejects.toMatchObject({
    code: "TIMEOUT",
  });
  await closed;
});

it("pings a broker only once that has been silent for the interval", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const quiet = await open({ pingInterval: 9000 });
  const pingsAfter = (ms) => {
    vi.advanceTimersByTime(ms);
    return quiet.protocol.heartbeats.pendings.length;
  };
  expect(pingsAfter(8000)).toBe(0);
  await quiet.flush();
  expect([pingsAfter(8000), pingsAfter(1000)]).toEqual([0, 1]);
  await quiet.close();
});

it("gives up on a frozen broker, although what it wrote can't be flushed", async () => {
  const stalled = await open({ pingInterval: 200, maxPingOut: 2 });
  broker.kill("SIGSTOP");
  try {
    for (let count = 0; count < 32; count++) stalled.publish("silent", new Uint8Array(1_000_000));
    await stalled.closed();
    expect(stalled.isClosed()).toBe(true);
  } finally {
    broker.kill("SIGCONT");
  }
});
