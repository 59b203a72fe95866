import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { ensureBroker } from "../../../infra/sandbox/index.ts";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { binOf, until } from "../../support/commands.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

const PROBE = "ip link add name one type veth peer name two && mount -t tmpfs none /mnt && nsenter --version";

/** Why namespaces can't be made here; empty when they can. */
export const NO_NAMESPACES =
  spawnSync("unshare", ["--net", "--mount", "sh", "-c", PROBE]).status === 0
    ? ""
    : "needs root, the right to make namespaces, and iproute2";

export interface Running {
  readonly child: ChildProcess;
  stdout: string;
  /** Both streams. */
  output: string;
  readonly done: Promise<{ code: number | null; stdout: string; output: string }>;
}

/** A scratch folder and the processes started in it: a pretend host, with namespaces of its own if asked. */
export class Host extends ScratchFolder {
  readonly #started: Running[] = [];
  #holder: Running | undefined;
  /** The installation whose commands it starts, if not this one. */
  root: string | undefined;

  /** It has loopback only, and its own mounts, hosts file and resolver settings. */
  static async isolated(): Promise<Host> {
    const host = new Host();
    chmodSync(host.dir, 0o755);
    // `cat` holds the namespaces, and ends with the test's process.
    const holder = host.start(["unshare", "--net", "--mount", "sh", "-c", "echo made; exec cat"]);
    await until(() => holder.stdout.includes("made"));
    host.#holder = holder;
    await host.sh("ip link set lo up");
    host.write("hosts", "127.0.0.1 localhost\n");
    host.write("resolv.conf", "nameserver 127.0.0.1\n");
    host.write("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
    await host.sh(
      "for f in hosts resolv.conf nsswitch.conf; do [ ! -e /etc/$f ] || mount --bind $f /etc/$f; done",
    );
    return host;
  }

  start(argv: readonly string[], env: NodeJS.ProcessEnv = {}): Running {
    const entry = this.#holder
      ? ["nsenter", `-t${this.#holder.child.pid}`, "--net", "--mount", "env", "-C", this.dir]
      : [];
    const command = argv[0]?.startsWith("brine")
      ? [process.execPath, binOf(argv[0], this.root), ...argv.slice(1)]
      : argv;
    const [program = "", ...args] = [...entry, ...command];
    const child = spawn(program, args, {
      cwd: this.dir,
      env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, BRINE_CONFIG_DIR: undefined, ...env },
    });
    const running: Running = {
      child,
      stdout: "",
      output: "",
      done: once(child, "close").then(([code]) => ({ code, stdout: running.stdout, output: running.output })),
    };
    child.stdout.setEncoding("utf8").on("data", (text) => {
      running.stdout += text;
      running.output += text;
    });
    child.stderr.setEncoding("utf8").on("data", (text) => {
      running.output += text;
    });
    this.#started.push(running);
    return running;
  }

  run(...argv: string[]): Running["done"] {
    return this.start(argv).done;
  }

  /** Gives the standard output of a command that must succeed. */
  async must(...argv: string[]): Promise<string> {
    const { code, stdout, output } = await this.run(...argv);
    if (code !== 0) throw new Error(`${argv.join(" ")} ended with ${code}: ${output}`);
    return stdout;
  }

  sh(script: string): Promise<string> {
    return this.must("bash", "--norc", "-ec", script);
  }

  /** Sets a fleet up on loopback in the folder `master`, and waits until its master leads. */
  async serve(...initOptions: string[]): Promise<{ broker: Running; master: Running }> {
    const port = String(await freePort());
    const address = initOptions.includes("--host") ? [] : ["--host", "127.0.0.1"];
    await this.must("brine-master", "init", "-c", "master", "--port", port, ...address, ...initOptions);
    return { broker: this.startBroker(), master: await this.startMaster() };
  }

  startBroker(name = "broker"): Running {
    return this.start([ensureBroker(() => undefined), "-c", this.path("master", `${name}.conf`)]);
  }

  async startMaster(): Promise<Running> {
    const master = this.start(["brine-master", "-c", "master"]);
    await says(master, "Leading");
    return master;
  }

  /** Starts a minion in the folder of its id. */
  startMinion(id: string, settings: object = {}, env: NodeJS.ProcessEnv = {}): Running {
    this.write(`${id}/minion`, JSON.stringify(settings));
    return this.start(["brine-minion", "-c", id, "--join", "master/join.json", "--id", id], env);
  }

  /** Runs `brine-key`, `brine-master` or another command on the folder `master`. */
  admin(command: string, ...argv: string[]): Running["done"] {
    return this.run(command, "-c", "master", ...argv);
  }

  /** Gives what a command on the folder `master` prints as JSON, whatever its exit code. */
  async json(command: string, ...argv: string[]) {
    return JSON.parse((await this.admin(command, "--out=json", ...argv)).stdout);
  }

  brine(...argv: string[]): Running["done"] {
    return this.run("brine", "-c", "master", ...argv);
  }

  async answers(id: string): Promise<void> {
    await until(async () => (await this.brine(id, "test.ping")).code === 0, `${id} to answer`);
  }

  async destroy(): Promise<void> {
    for (const { child } of this.#started) {
      child.kill("SIGKILL");
      child.stdout?.destroy();
      child.stderr?.destroy();
    }
    await Promise.allSettled(this.#started.map(({ done }) => done));
    this.remove();
  }
}

/** Ports for brokers on loopback, each with its port for the cluster free too. */
export async function clusterAddresses(): Promise<string[]> {
  const taken = new Set<number>();
  const ports: number[] = [];
  while (ports.length < 3) {
    const port = await freePort();
    if (taken.has(port) || taken.has(port + 2000) || (await freePort(port + 2000)) !== port + 2000) continue;
    taken.add(port).add(port + 2000);
    ports.push(port);
  }
  return ports.map((port) => `127.0.0.1:${port}`);
}

export async function says(running: Running, text: string): Promise<void> {
  await until(() => running.output.includes(text)).catch(() => {
    throw new Error(`Never said "${text}", but: ${running.output}`);
  });
}

export async function stop({ child, done }: Running): Promise<void> {
  child.kill("SIGTERM");
  await done;
}

export const FINGERPRINT = /(?<=Fingerprint: +)[\da-f:]{95}/;
