import { once } from "node:events";
import { chmodSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { localHandler } from "../../../support/local-handler.ts";
import { ScratchFolder } from "../../../support/scratch-folder.ts";
import { TestMachine } from "../../../support/test-machine.ts";
import { fakeDaemon } from "./daemon.ts";

const COMMAND = `#!${process.execPath}
const [socketPath, image] = [process.env.DOCKER_HOST.slice(7), process.argv.at(-1)];
require("node:http").get({ socketPath, path: "/pull/" + image }, ({ statusCode }) => {
  if (statusCode === 404) console.error("manifest unknown");
  process.exit(statusCode === 404 ? 1 : 0);
});`;

/** The minion knows no daemon but the stand-in, and has no other `docker` on its PATH. */
async function setUp() {
  const folder = new ScratchFolder();
  const daemon = fakeDaemon();
  await once(daemon.server.listen(folder.path("socket")), "listening");
  folder.write("bin/docker", COMMAND);
  chmodSync(folder.path("bin/docker"), 0o755);
  vi.stubEnv("PATH", folder.path("bin"));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    daemon.server.close();
    folder.remove();
  });
  const minion = new TestMachine(
    await localHandler({ dir: folder.dir, opts: { "docker.url": `unix://${folder.path("socket")}` } }),
  );
  return { minion, ...daemon };
}

const web = {
  name: "web",
  image: "web:1",
  command: "serve 'a b'",
  env: [{ DB_PASSWORD: "s3cret" }, "MODE=a=b"],
  binds: "/srv/a:/a:ro,z",
  port_bindings: ["127.0.0.1:53:53/udp", "8000-8001:80-81"],
  links: "db:mysql",
  restart_policy: "on-failure:5",
  ulimits: ["nofile=1024:2048"],
  mem_limit: "1g",
  healthcheck: { Test: "true", start_period: 5 },
};

test("a container is made as the API asks, and replaced only when it differs", async () => {
  const { minion, container, containers, registry } = await setUp();
  await minion.converge("docker_container.running", web);
  expect(container("web")).toMatchObject({
    Config: {
      Cmd: ["serve", "a b"],
      Env: ["DB_PASSWORD=s3cret", "MODE=a=b", "PATH=/bin"],
      ExposedPorts: { "53/udp": {}, "80/tcp": {}, "81/tcp": {} },
      Healthcheck: { Test: ["CMD-SHELL", "true"], StartPeriod: 5 },
    },
    HostConfig: {
      Binds: ["/srv/a:/a:ro,z"],
      PortBindings: {
        "53/udp": [{ HostIp: "127.0.0.1", HostPort: "53" }],
        "81/tcp": [{ HostIp: "", HostPort: "8001" }],
      },
      RestartPolicy: { Name: "on-failure", MaximumRetryCount: 5 },
      Ulimits: [{ Name: "nofile", Soft: 1024, Hard: 2048 }],
      Memory: 2 ** 30,
    },
  });
  const { Id } = container("web");
  await minion.converge("docker_container.stopped", { name: "web" });
  expect((await minion.converge("docker_container.running", web)).changes).toEqual({
    state: { old: "stopped", new: "running" },
  });

  const edited = { ...web, env: { DB_PASSWORD: "n3w", MODE: "a=b" }, mem_limit: null };
  expect((await minion.converge("docker_container.running", edited)).changes).toEqual({
    container: {
      Config: { Env: { old: ["DB_PASSWORD=<hidden>"], new: ["DB_PASSWORD=<hidden>"] } },
      HostConfig: { Memory: { old: 2 ** 30, new: null } },
    },
    container_id: { removed: [Id], added: container("web").Id },
  });
  registry.set("web:1", "sha256:2");
  expect(
    (await minion.state("docker_image.present", { name: "web", tag: 1, force: true })).changes,
  ).toHaveProperty("Id", "sha256:2");
  expect((await minion.converge("docker_container.running", edited)).changes.image).toEqual({
    old: "sha256:1",
    new: "sha256:2",
  });
  expect(containers).toHaveLength(1);
});

test("a failure leaves the old container, and one that exits is no success", async () => {
  const { minion, container, containers } = await setUp();
  await minion.state("docker_container.running", web);
  const { Id } = container("web");
  for (const fault of [
    { image: "absent:1" },
    { networks: ["absent"], force: true },
    { port_bindings: "80:90-91" },
    { mounts: ["x"] },
  ])
    expect((await minion.state("docker_container.running", { ...web, ...fault })).result).toBe(false);
  expect(containers).toMatchObject([{ Id, State: { Running: true } }]);
  expect(
    (await minion.state("docker_container.absent", { name: Id.slice(0, 4), force: true })).changes,
  ).toEqual({});
  expect((await minion.state("docker_container.absent", { name: "web" })).result).toBe(false);
  expect(await minion.state("docker_container.running", { ...web, command: "false" })).toMatchObject({
    result: false,
    changes: { state: { old: "running", new: "stopped" } },
  });
  await minion.converge("docker_container.absent", { name: "web" });
  await minion.converge("docker_image.absent", { name: "web:1" });
});

test("a watched change replaces or signals, and `run` reports the exit", async () => {
  const { minion, container, containers } = await setUp();
  await minion.state("docker_container.running", web);
  const { Id } = container("web");
  const watching = (more: object) =>
    minion.run([
      ["test.succeed_with_changes", { name: "x" }],
      ["docker_container.running", { ...web, ...more, watch: [{ test: "s0" }] }],
    ]);
  await watching({ watch_action: "SIGHUP" });
  expect(container("web")).toMatchObject({ Id, signal: "SIGHUP" });
  await watching({});
  expect(container("web").Id).not.toBe(Id);

  const job = await minion.state("docker_container.run", {
    name: "job",
    image: "web:1",
    command: "false",
    rm: true,
  });
  expect(job).toMatchObject({ result: false, changes: { ExitCode: 1, Logs: "hi\nno" } });
  expect(containers).toHaveLength(1);
});

test("networks keep their containers when they are made anew", async () => {
  const { minion, container } = await setUp();
  const network = { name: "back", driver: "bridge", subnet: "10.0.0.0/24" };
  expect((await minion.converge("docker_network.present", network)).changes).toEqual({ created: true });
  await minion.state("docker_container.running", web);
  const { Id } = container("web");
  const attached = { ...web, networks: [{ back: [{ aliases: "www" }, { ipv4_address: "10.0.0.9" }] }] };
  await minion.converge("docker_container.running", attached);
  expect(Object.keys(container(Id).NetworkSettings.Networks)).toEqual(["back"]);
  const { changes } = await minion.converge("docker_network.present", { ...network, subnet: "10.0.0.0/16" });
  expect(changes).toMatchObject({ recreated: true, reconnected: ["web"] });
  expect((await minion.state("docker_container.running", attached)).changes).toEqual({});
  expect((await minion.converge("docker_network.absent", { name: "back" })).changes).toEqual({
    disconnected: ["web"],
    removed: true,
  });
});

test("the functions act on the same containers", async () => {
  const { minion } = await setUp();
  const { Id } = await minion.call("docker.create", ["web:1"], { name: "web", start: true, labels: "a=b" });
  expect(await minion.call("docker.inspect_container", ["web"])).toMatchObject({
    Id,
    Config: { Labels: { a: "b" } },
  });
  await expect(minion.call("docker.rm", ["web"])).rejects.toThrow("is running");
  expect(await minion.call("docker.stop", ["web"])).toEqual({
    result: true,
    state: { old: "running", new: "stopped" },
  });
  expect(await minion.call("docker.rm", ["web"])).toEqual([Id]);
  expect(await minion.call("docker.exists", ["web"])).toBe(false);
});

test("a volume is replaced only by force, and test mode needs no daemon", async () => {
  const { minion, server } = await setUp();
  await minion.converge("docker_volume.present", { name: "data", driver_opts: [{ type: "tmpfs" }] });
  expect((await minion.state("docker_volume.present", { name: "data", driver: "other" })).result).toBe(false);
  await minion.converge("docker_volume.present", { name: "data", driver: "other", force: true });
  await minion.converge("docker_volume.absent", { name: "data" });
  await once(server.close(), "close");
  expect((await minion.state("docker_container.running", web, true)).result).toBeNull();
  expect((await minion.state("docker_container.running", web)).comment).toContain("Can't reach Docker");
});
