import { type ChildProcessWithoutNullStreams, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { askAgent, buildAgent, reportEnd } from "../agent.ts";
import { until } from "../commands.ts";
import type { ScratchFolder } from "../scratch-folder.ts";
import { TestMachine } from "../test-machine.ts";

const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/** Where systemd keeps its cgroups: a hybrid machine has the first two, and a unified one the last. */
const HYBRID = ["/sys/fs/cgroup/systemd", "/sys/fs/cgroup/unified"].filter(existsSync);
export const HIERARCHIES = HYBRID.length > 0 ? HYBRID : ["/sys/fs/cgroup"];

export interface Finished {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Wiring {
  readonly name: string;
  /** The last byte of its address. */
  readonly number: number;
  readonly address: string;
  /** The lines of its /etc/hosts. */
  readonly neighbours: string;
  /** The network namespace that holds the bridge. */
  readonly switchPath: string;
  readonly image: readonly string[];
  /** While this file exists, the host doesn't boot. */
  readonly offFile: string;
  readonly nspawnOptions: readonly string[];
}

/** Debian under a real systemd. `TestNetwork.boot` makes one. */
export class TestHost {
  readonly name: string;
  readonly address: string;
  /** Calls functions and applies states through `brine-call --local`. */
  readonly local = new TestMachine(async (request) => {
    if ("script" in request) return this.sh(request.script);
    const words = [
      ...request.args.map((value) => JSON.stringify(value)),
      ...Object.entries(request.kwargs).map(([key, value]) => `${key}=${JSON.stringify(value)}`),
    ];
    const { stdout, stderr } = await this.run(["brine-call", "--local", "--out=json", request.fun, ...words]);
    if (!stdout.startsWith("{")) throw new Error(`${request.fun} failed on ${this.name}: ${stdout}${stderr}`);
    return JSON.parse(stdout).local;
  });
  readonly #offFile: string;
  readonly #hardware: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<unknown>;
  #console = "";

  constructor(wiring: Wiring) {
    this.name = wiring.name;
    this.address = wiring.address;
    this.#offFile = wiring.offFile;
    const script = join(import.meta.dirname, "machine.sh");
    this.#hardware = spawn("bash", [script, "supervise", ...wiring.nspawnOptions], {
      // It has to outlive a Ctrl-C, to clean up.
      detached: true,
      cwd: "/",
      env: {
        PATH,
        HIERARCHIES: HIERARCHIES.join(" "),
        NAME: wiring.name,
        ADDRESS: wiring.address,
        MAC: `02:00:00:00:00:${wiring.number.toString(16).padStart(2, "0")}`,
        PORT: `port${wiring.number}`,
        NEIGHBOURS: wiring.neighbours,
        SWITCH: wiring.switchPath,
        LOWER: wiring.image.join(":"),
        OFF: wiring.offFile,
      },
    });
    this.#ended = once(this.#hardware, "exit");
    for (const stream of [this.#hardware.stdout, this.#hardware.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        this.#console += text;
      });
    }
  }

  /** Its cgroup's name in each hierarchy. */
  get cgroup(): string {
    return `brine-test-${this.#hardware.pid}`;
  }

  /** The process id of its systemd, as this machine counts; none while it is off. */
  get pid(): number | undefined {
    const top = join(HIERARCHIES[0], this.cgroup);
    try {
      const boot = Math.max(...readdirSync(top).map(Number).filter(Number.isInteger));
      const members = readFileSync(join(top, `${boot}/payload/init.scope/cgroup.procs`), "utf8").match(
        /\d+/g,
      );
      const init = members?.find((pid) => /^NSpid:.*\t1$/m.test(readFileSync(`/proc/${pid}/status`, "utf8")));
      return init ? Number(init) : undefined;
    } catch (error) {
      if (["ENOENT", "ESRCH", "ENODEV"].includes(error.code)) return undefined;
      throw error;
    }
  }

  #enter(argv: readonly string[], stdio: StdioOptions = "pipe") {
    const { pid } = this;
    if (!pid) throw new Error(`${this.name} is down.`);
    const enter = [`--target=${pid}`, "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--root"];
    // A shutdown stops every process for a moment. nsenter's own fork would stop with its child, for good, and the
    // host can't end while that child is unreaped. So a shell does the forking.
    const fork = ["--no-fork", "sh", "-c", 'env --chdir=/root "$@"; exit', "sh"];
    return spawn("nsenter", [...enter, "--wd", ...fork, ...argv], {
      stdio,
      env: { PATH, HOME: "/root", LANG: "C.UTF-8", DEBIAN_FRONTEND: "noninteractive" },
    });
  }

  /** As `local`, but one process serves every call, until the host goes down. `salt://` is /root/states. */
  async resident(shared: ScratchFolder): Promise<TestMachine> {
    await buildAgent(shared.path("agent.cjs"));
    const agent = this.#enter(
      ["node", "/mnt/shared/agent.cjs", "/root"],
      ["ignore", "inherit", "pipe", "ipc"],
    );
    reportEnd(agent);
    return new TestMachine((request) => askAgent(agent, request));
  }

  /** Runs a program, or a bash script that stops at its first failure, as root in /root. */
  async run(command: string | readonly string[], input: string | Uint8Array = ""): Promise<Finished> {
    const child = this.#enter(typeof command === "string" ? ["bash", "--norc", "-ec", command] : command);
    child.stdin.on("error", () => undefined).end(input);
    const [stdout, stderr, [code]] = await Promise.all([
      child.stdout.setEncoding("utf8").toArray(),
      child.stderr.setEncoding("utf8").toArray(),
      once(child, "close"),
    ]);
    return { code, stdout: stdout.join(""), stderr: stderr.join("") };
  }

  /** Like `run`, but it must succeed. Gives the standard output, less its last line end. */
  async sh(command: string | readonly string[], input?: string | Uint8Array): Promise<string> {
    const { code, stdout, stderr } = await this.run(command, input);
    if (code !== 0) throw new Error(`On ${this.name}, exit ${code} from: ${command}\n${stdout}${stderr}`);
    return stdout.replace(/\n$/, "");
  }

  async write(path: string, content: string | Uint8Array, mode = "644"): Promise<void> {
    await this.sh(["install", "-D", `--mode=${mode}`, "/dev/null", path]);
    await this.sh(["dd", "status=none", `of=${path}`], content);
  }

  read(path: string): Promise<string> {
    return this.sh(["sh", "-ec", 'cat -- "$0"; echo', path]);
  }

  async install(...packages: string[]): Promise<void> {
    await this.sh(["apt-get", "install", "--yes", "--no-install-recommends", ...packages]);
  }

  bootId(): Promise<string> {
    return this.sh(["cat", "/proc/sys/kernel/random/boot_id"]);
  }

  /** Waits until it has started all its units, in a boot other than `earlierBootId`. */
  async booted(earlierBootId?: string): Promise<void> {
    const isUp = async () => {
      const { stdout } = await this.run(
        "cat /proc/sys/kernel/random/boot_id; systemctl is-system-running --wait",
      );
      const [bootId, state] = stdout.split("\n");
      return bootId !== earlierBootId && ["running", "degraded"].includes(state);
    };
    await until(async () => this.#hardware.exitCode !== null || (await isUp()), "a boot", 100_000).catch(
      (cause) => Promise.reject(new Error(`${this.name} didn't boot:\n${this.#console}`, { cause })),
    );
    if (this.#hardware.exitCode !== null) throw new Error(`${this.name} can't run:\n${this.#console}`);
  }

  async reboot(): Promise<void> {
    const bootId = await this.bootId();
    await this.run(["systemctl", "reboot"]);
    await this.booted(bootId);
  }

  /** Once it goes down, it stays down until `powerOn`, as it does after a shutdown. */
  stayDown(): void {
    writeFileSync(this.#offFile, "");
  }

  /** Ends all its processes at once. What they wrote is kept, synced or not. */
  async cutPower(): Promise<void> {
    this.stayDown();
    const { pid } = this;
    if (pid) process.kill(pid, "SIGKILL");
    await until(() => !existsSync(`/proc/${pid}`), `${this.name} to go down`);
  }

  /** For a host that is down. */
  async powerOn(): Promise<void> {
    await until(() => {
      rmSync(this.#offFile, { force: true });
      return this.pid;
    }, `${this.name} to start`);
    await this.booted();
  }

  async destroy(): Promise<void> {
    this.#hardware.stdin.destroy();
    await this.#ended;
  }
}
