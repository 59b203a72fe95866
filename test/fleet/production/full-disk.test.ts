import { existsSync, readdirSync } from "node:fs";
import { afterEach, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { Host, NO_NAMESPACES, stop } from "./host.ts";

let host: Host;
afterEach(() => host?.destroy());

/** A fleet of the minion `m`, with this folder on a small disk. */
async function fleetWithSmall(folder: string) {
  host = await Host.isolated();
  await host.sh(`mkdir -p ${folder} && mount -t tmpfs -o size=16m none ${folder}`);
  host.write("master/master", "auto_accept: true");
  const { broker } = await host.serve();
  const minion = host.startMinion("m");
  await host.answers("m");
  return {
    broker,
    minion,
    fill: () => host.sh(`! cat /dev/zero > ${folder}/filler`),
    makeRoom: () => host.sh(`rm ${folder}/filler`),
  };
}

const touch = (name: string, ...rest: string[]) =>
  host.brine("-t", "60", "m", "cmd.run", `touch ${host.path(name)}`, ...rest);

/** It runs the command once the file `go` exists. */
async function startWaitingJob(command: string) {
  const wait = "touch began; timeout 100 sh -c 'until [ -e go ]; do sleep 0.1; done'";
  const running = host.start([
    "brine",
    "-c",
    "master",
    "m",
    "cmd.run",
    `${wait}; ${command}`,
    `cwd=${host.dir}`,
  ]);
  await until(() => existsSync(host.path("began")));
  return running;
}

test("a minion with a full disk declines jobs, still answers, and recovers", async ({ skip }) => {
  skip(NO_NAMESPACES !== "", NO_NAMESPACES);
  const { minion, fill, makeRoom } = await fleetWithSmall("m/var");
  await fill();
  const refusal = { code: 1, output: expect.stringMatching(/journal can't be written.*free disk space/s) };
  expect(await touch("refused")).toMatchObject(refusal);
  await stop(minion);
  host.startMinion("m");
  await host.answers("m");
  expect(await touch("refused")).toMatchObject(refusal);
  await makeRoom();
  expect((await touch("ran")).code).toBe(0);
  expect([existsSync(host.path("refused")), existsSync(host.path("ran"))]).toEqual([false, true]);
});

test("a broker with a full disk has jobs refused, and recovers", async ({ skip }) => {
  skip(NO_NAMESPACES !== "", NO_NAMESPACES);
  const { broker, fill, makeRoom } = await fleetWithSmall("master/var/lib/brine/broker");
  await fill();
  const refusal = { code: 1, output: expect.stringMatching(/broker's disk is full.*Nothing was published/) };
  expect(await touch("refused")).toMatchObject(refusal);
  expect((await host.run("brine-run", "-c", "master", "manage.doctor")).stdout).toContain("Free disk space");
  await makeRoom();
  expect((await touch("ran")).code).toBe(0);

  // A return that meets the full disk stops the broker, and waits in the spool for its restart.
  const running = await startWaitingJob("head -c 30000 /dev/zero | tr '\\0' x");
  await fill();
  host.write("go", "");
  const unsent = () => readdirSync(host.path("m/var/lib/brine/minion/spool/unsent"));
  await until(() => unsent().length > 0);
  // Whether the master can still answer depends on the broker's version.
  const doctor = await host.run("brine-run", "-c", "master", "manage.doctor");
  expect(doctor.code).not.toBe(0);
  expect(doctor.output).toMatch(/disk is full/);
  broker.child.kill("SIGKILL");
  await broker.done;
  await makeRoom();
  host.startBroker();
  await until(() => unsent().length === 0);
  expect((await running.done).stdout).toContain("x".repeat(30_000));
  expect([existsSync(host.path("refused")), existsSync(host.path("ran"))]).toEqual([false, true]);
});

test("past the log's high-water mark jobs are refused, and a running one still returns", async () => {
  host = new Host();
  host.write("master/master", `auto_accept: true\nevent_log_max_bytes: ${1024 ** 2}`);
  await host.serve();
  host.startMinion("m");
  await host.answers("m");
  const running = await startWaitingJob("echo finished");
  // Returns get no room beyond the mark, so a job's own arguments take the log over it.
  for (let count = 0; count < 3; count++) await host.brine("m", "cmd.run", "yes | head -c 250000");
  await host.brine("m", "cmd.run", "true", `stdin=${"x".repeat(110_000)}`);
  expect(await touch("refused")).toMatchObject({
    code: 1,
    output: expect.stringMatching(/log is 8\d% full.*nothing was published.*event_log_max_bytes/),
  });
  const doctor = await host.run("brine-run", "-c", "master", "--out=json", "manage.doctor");
  expect(JSON.parse(doctor.stdout)).toMatchObject({
    log_space: { ok: false, remedy: expect.stringContaining("Raise event_log_max_bytes") },
    projection_lag: { ok: false, remedy: expect.stringContaining("Start brine-jobcache") },
  });
  host.write("go", "");
  expect(await running.done).toMatchObject({ code: 0, stdout: expect.stringContaining("finished") });
  host.write("master/master", `event_log_max_bytes: ${4 * 1024 ** 2}`);
  await until(async () => (await touch("ran")).code === 0);
  expect(existsSync(host.path("refused"))).toBe(false);
});
