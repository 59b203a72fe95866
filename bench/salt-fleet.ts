import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { freePort } from "../infra/sandbox/layout.ts";
import { check, until, untilAtRest, versionIn } from "./measure.ts";
import { type Finished, type Run, type Server, writeFiles } from "./run.ts";
import { minionIds } from "./workloads.ts";

/** Salt looks up its own host's name at start. With no attempts allowed, glibc sends no DNS query. */
const saltEnv = () => ({ ...process.env, RES_OPTIONS: "attempts:0" });
const RESTING_SHARE_OF_A_CORE = 0.4;

/** A Salt master and its minions on 127.0.0.1, in the scratch folder, with Salt's default settings. */
export class SaltFleet {
  readonly dir: string;
  readonly #run: Run;
  readonly #installation: string;
  readonly #minions = new Map<string, Server>();
  #master: Server | undefined;
  #ports: { publish_port: number; ret_port: number } | undefined;

  constructor(run: Run, installation: string) {
    this.#run = run;
    this.#installation = installation;
    this.dir = join(run.dir, "salt");
    for (const program of ["salt", "salt-master", "salt-minion", "salt-run", "python"]) {
      if (!existsSync(this.#program(program)))
        throw new Error(
          `${this.#program(program)} does not exist. Give --salt a virtual environment with Salt.`,
        );
    }
  }

  #program(name: string): string {
    return join(this.#installation, "bin", name);
  }

  write(files: Readonly<Record<string, string>>): void {
    writeFiles(this.dir, files);
  }

  #configure(folder: string, name: string, settings: object): string {
    const dir = join(this.dir, folder);
    const common = { root_dir: dir, user: userInfo().username, enable_fqdns_grains: false };
    writeFiles(dir, { [name]: JSON.stringify({ ...common, ...settings }) });
    return dir;
  }

  async #configureMaster(): Promise<number> {
    this.#ports ??= { publish_port: await freePort(), ret_port: await freePort() };
    this.#configure("", "master", {
      ...this.#ports,
      interface: "127.0.0.1",
      auto_accept: true,
      file_roots: { base: [join(this.dir, "states")] },
      pillar_roots: { base: [join(this.dir, "pillar")] },
    });
    return this.#ports.ret_port;
  }

  /** Resolves once this many minions answer, and have finished starting. */
  async grow(size: number): Promise<this> {
    const missing = minionIds(size).filter((id) => !this.#minions.has(id));
    if (missing.length === 0) return this;
    this.#run.say(`Starting Salt with ${size} minions`);
    const port = await this.#configureMaster();
    if (!this.#master) {
      this.#master = this.#run.server([this.#program("salt-master"), "-c", this.dir], saltEnv());
      await this.#untilQuiet();
    }
    for (const id of missing) {
      const dir = this.#configure(id, "minion", { id, master: "127.0.0.1", master_port: port });
      this.#minions.set(id, this.#run.server([this.#program("salt-minion"), "-c", dir], saltEnv()));
    }
    await until("Salt's minions", async () => {
      await this.#untilQuiet();
      return (await this.salt("*", "test.ping")).stdout.split("True").length > size;
    });
    return this;
  }

  #untilQuiet(): Promise<void> {
    const servers = [...this.#minions.values(), ...(this.#master ? [this.#master] : [])];
    return untilAtRest(
      "Salt",
      servers.map(({ pid }) => pid),
      RESTING_SHARE_OF_A_CORE,
    );
  }

  pid(id: string): number {
    return this.#minions.get(id)?.pid ?? 0;
  }

  async stopMinion(id: string): Promise<void> {
    await this.#minions.get(id)?.stop();
    this.#minions.delete(id);
  }

  async version(): Promise<string> {
    const { code, stdout, stderr } = await this.salt("--version");
    check(code === 0, `salt --version failed: ${stderr.slice(-1000)}`);
    return versionIn(stdout);
  }

  salt(...args: string[]): Promise<Finished> {
    return this.#run.command([this.#program("salt"), "-c", this.dir, ...args], saltEnv());
  }

  runner(...args: string[]): Promise<Finished> {
    return this.#run.command([this.#program("salt-run"), "-c", this.dir, ...args], saltEnv());
  }

  /**
   * Times a call of Salt's API. `script` has the master's `opts` and this host's `grains`, and defines
   * `work()`, which asserts its own result. Gives the median of its CPU time, in milliseconds.
   */
  async timeInPython(script: string, rounds: number): Promise<number> {
    await this.#configureMaster();
    const program = `
import os, statistics, sys, time
import salt.config, salt.loader
opts = salt.config.master_config(os.path.join(sys.argv[1], "master"))
grains = salt.loader.grains(opts)
${script}
times = []
for _ in range(${rounds}):
    began = time.process_time()
    work()
    times.append(time.process_time() - began)
print(1000 * statistics.median(times))`;
    const argv = [this.#program("python"), "-c", program, this.dir];
    const { code, stdout, stderr } = await this.#run.command(argv, saltEnv());
    check(code === 0, `Salt's API failed: ${stderr.slice(-1000)}`);
    return Number(stdout);
  }
}
