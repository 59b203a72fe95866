import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { findBroker } from "../../../infra/sandbox/broker-program.ts";
import { which } from "../../../libs/host/system/index.ts";
import { binOf, PACKAGE_ROOT, until } from "../../support/commands.ts";
import { FINGERPRINT, Host, NO_NAMESPACES, type Running, says, stop } from "./host.ts";

const MANUAL = ["operations", "backup", "rotation"]
  .map((page) => readFileSync(join(PACKAGE_ROOT, "docs", `${page}.md`), "utf8"))
  .join("");

function blockAt(comment: string): string[] {
  return (
    MANUAL.slice(MANUAL.indexOf(`\n${comment}\n`))
      .split("```")[0]
      ?.trim()
      .split("\n") ?? []
  );
}

function obstacle(): string {
  if (NO_NAMESPACES) return NO_NAMESPACES;
  if (!which("useradd")) return "needs useradd";
  const overlay =
    "mount -t tmpfs none /mnt && mkdir /mnt/u /mnt/w && mount -t overlay -o lowerdir=/etc,upperdir=/mnt/u,workdir=/mnt/w none /etc";
  if (spawnSync("unshare", ["--mount", "sh", "-c", overlay]).status !== 0) return "needs overlay mounts";
  const isOpen = (path: string): boolean =>
    spawnSync("test", ["-r", path], { uid: 65_534, gid: 65_534, cwd: "/" }).status === 0;
  return [process.execPath, binOf("brine"), findBroker() ?? ""].every(isOpen)
    ? ""
    : "needs Node, nats-server and this checkout where other users can read them";
}

/** A host with a throwaway /etc and /var, and a stand-in for systemctl that heeds a unit's user and paths. */
class Server {
  readonly host: Host;
  readonly units = new Map<string, Running>();

  constructor(host: Host) {
    this.host = host;
  }

  static async boot(): Promise<Server> {
    const host = await Host.isolated();
    await host.sh(`mkdir layers && mount -t tmpfs none layers && mkdir layers/upper layers/work
      mount -t overlay -o lowerdir=/etc,upperdir=$PWD/layers/upper,workdir=$PWD/layers/work none /etc
      for folder in lib cache log; do mount -t tmpfs -o mode=755 none /var/$folder; done
      rm -rf /etc/brine`);
    await host.useOwnNames();
    host.write("hosts", "192.0.2.1 brine.example.com\n");
    return new Server(host);
  }

  async type(line: string): Promise<string> {
    if (line.startsWith("brine")) return until(() => this.host.must(...line.split(" ")), line);
    if (!line.startsWith("systemctl")) return this.host.sh(line);
    const [, verb, ...words] = (await this.host.sh(`echo ${line}`)).trim().split(" ");
    for (const name of words.filter((word) => word !== "--now").map((word) => basename(word, ".service"))) {
      const running = this.units.get(name);
      if (running) await stop(running);
      if (verb !== "stop") this.units.set(name, this.#launch(name));
    }
    return "";
  }

  #launch(name: string): Running {
    const unit = readFileSync(this.host.outside(`/etc/brine/systemd/${name}.service`), "utf8");
    const each = (key: string): string[] =>
      Array.from(unit.matchAll(new RegExp(`^${key}=-?(.*)$`, "gm")), ([, value = ""]) => value);
    const readOnly = each("ProtectSystem").length > 0 ? ["/etc", "/var/lib", "/var/cache"] : [];
    const script = [
      ...each("ReadWritePaths").map((path) => `[ ! -e ${path} ] || mount --bind ${path} ${path}`),
      ...each("InaccessiblePaths").flatMap((path) => [
        `[ ! -f ${path} ] || mount --bind /dev/null ${path}`,
        `[ ! -d ${path} ] || mount -t tmpfs -o mode=0 none ${path}`,
      ]),
      ...readOnly.map((path) => `mount -o remount,bind,ro ${path}`),
      `cd /; exec setpriv --reuid ${each("User")} --regid ${each("User")} --clear-groups ${each("ExecStart")}`,
    ];
    return this.host.start(["unshare", "--mount", "sh", "-ec", script.join("\n")]);
  }
}

const servers: Server[] = [];
afterAll(() => Promise.all(servers.map(({ host }) => host.destroy())));

test("the manual's set-up, a partition, a rotation, and its backup and restore", {
  timeout: 300_000,
}, async ({ skip }) => {
  const reason = obstacle();
  skip(reason !== "", reason);
  const [master, web01] = [await Server.boot(), await Server.boot()];
  servers.push(master, web01);
  await master.type(`ip link add name wire type veth peer name wire netns ${web01.host.pid}`);
  await master.type("ip address add 192.0.2.1/24 dev wire && ip link set wire up");
  await web01.type("ip address add 192.0.2.2/24 dev wire && ip link set wire up");

  let [here, printed] = [master, ""];
  for (const line of blockAt("# On the master")) {
    if (line.startsWith("#")) here = line.endsWith("web01") ? web01 : master;
    else if (line.startsWith("scp"))
      await here.type(line.replace(/^scp (.*) web01:$/, `cp $1 ${web01.host.dir}`));
    else printed += await here.type(line.replace("FINGERPRINT", FINGERPRINT.exec(printed)?.[0] ?? ""));
  }
  expect(printed).toMatch(/Services run: as brine\n.*web01:\n {4}True\n$/s);
  expect(printed).toContain("brine.example.com:4222 (TLS");

  const outcomeOf = async (jid: string) =>
    JSON.parse(await master.type(`brine-run --out=json jobs.outcomes ${jid}`)).web01.outcome;
  const wait = "touch began; timeout 200 sh -c 'until [ -e go ]; do sleep 0.2; done'; echo finished";
  const job = master.host.start(["brine", "--show-jid", "web01", "cmd.run", wait, `cwd=${web01.host.dir}`]);
  await until(() => existsSync(web01.host.path("began")));
  await web01.type("ip link set wire down");
  await says(job, "[Lost]");
  await says(job, "stopped answering the broker's pings");
  // The broker's ping settings bound how long that takes.
  const brokerConfig = await master.type("cat /etc/brine/broker.conf");
  const setting = (key: string) => Number(new RegExp(`${key}\\D+(\\d+)`).exec(brokerConfig)?.[1]);
  const noticedWithin = setting("ping_interval") * (setting("ping_max") + 2);
  expect(noticedWithin).toBeLessThan(30);
  expect(MANUAL).toContain(`The broker notices within ${noticedWithin} s`);
  const [jid = ""] = /\d{20}/.exec(job.output) ?? [];
  expect(await outcomeOf(jid)).toBe("lost");
  web01.host.write("go", "");
  await web01.type("ip link set wire up");
  await until(async () => (await outcomeOf(jid)) === "succeeded");

  for (const line of ["# Begin a rotation", "# Finish it", "# Back up"].flatMap(blockAt))
    await master.type(line);
  await master.type("systemctl stop brine-jobcache brine-master brine-broker");
  await master.type("rm -r /etc/brine /var/lib/brine");
  for (const line of blockAt("# Restore")) await master.type(line);
  expect(await master.type("brine web01 test.ping")).toContain("True");
  expect(await master.type(`brine-run jobs.lookup_jid ${jid}`)).toContain("finished");
  const checks = JSON.parse(await master.type("brine-run --out=json manage.doctor"));
  expect(Object.keys(checks).filter((name) => !checks[name].ok)).toEqual([]);
});
