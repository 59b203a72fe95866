import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { runCommand } from "../../support/commands.ts";
import { TestLink } from "../../support/link.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

const FAKETIME = readdirSync("/usr/lib")
  .map((folder) => `/usr/lib/${folder}/faketime/libfaketimeMT.so.1`)
  .find(existsSync);

/** What some faults need, and this machine may lack. */
export const EQUIPMENT = {
  libfaketime: FAKETIME !== undefined,
  "the right to mount":
    spawnSync("unshare", ["--mount", "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0,
};

/** A sandbox whose masters have clocks that can be stepped. A few minions also have links and disks that can fail. */
export class Rig {
  readonly sandbox: TestSandbox;
  /** For each of those minions, a link to each broker. */
  readonly links = new Map<string, TestLink[]>();
  readonly #mounts: string[] = [];
  /** Unless libfaketime is given some, it leaves two files in /dev/shm for each process that ends abruptly. */
  readonly #sharedMemory = FAKETIME
    ? spawnSync("sh", ["-c", 'printf %s "$FAKETIME_SHARED"; kill -9 $$'], {
        env: { LD_PRELOAD: FAKETIME },
      }).stdout.toString()
    : "";

  constructor(sandbox: TestSandbox) {
    this.sandbox = sandbox;
  }

  async fit(masters: string[], minions: string[]): Promise<void> {
    const fitOne = async (name: string): Promise<void> => {
      await this.sandbox.stop(name);
      if (minions.includes(name)) await this.#fitMinion(name);
      this.setClock(name, 0);
      await this.start(name);
    };
    for (const name of masters) await fitOne(name);
    await Promise.all(minions.map(fitOne));
  }

  async #fitMinion(name: string): Promise<void> {
    const { sandbox } = this;
    const id = name.slice("minion-".length);
    cpSync(sandbox.path("minions", id), this.cloneOf(name), { recursive: true });
    const { brokers } = JSON.parse(sandbox.read("run/sandbox.json"));
    const links: TestLink[] = await Promise.all(brokers.map(({ port }) => TestLink.to(port)));
    this.links.set(name, links);
    sandbox.write(
      `minions/${id}/minion.d/link.conf`,
      JSON.stringify({ master: links.map(({ address }) => address) }),
    );
    if (!EQUIPMENT["the right to mount"]) return;
    const disk = this.diskOf(name);
    renameSync(disk, `${disk}.before`);
    mkdirSync(disk);
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=64m", "none", disk]);
    this.#mounts.push(disk);
    cpSync(`${disk}.before`, disk, { recursive: true });
    rmSync(`${disk}.before`, { recursive: true });
  }

  diskOf(name: string): string {
    return this.sandbox.path("minions", name.slice("minion-".length), "var");
  }

  /** A copy from before any job, as a machine image would hold. Its folder has the minion's name, and so do its marks. */
  cloneOf(name: string): string {
    return this.sandbox.path("clones", name.slice("minion-".length));
  }

  /** It takes effect within a second. */
  setClock(name: string, offsetSeconds: number): void {
    const file = `clocks/${name}`;
    this.sandbox.write(`${file}.new`, `${offsetSeconds < 0 ? "" : "+"}${offsetSeconds}\n`);
    renameSync(this.sandbox.path(`${file}.new`), this.sandbox.path(file));
  }

  async start(name: string): Promise<void> {
    const clock = this.sandbox.path("clocks", name);
    const faked = {
      LD_PRELOAD: FAKETIME,
      FAKETIME_SHARED: this.#sharedMemory,
      FAKETIME_TIMESTAMP_FILE: clock,
      FAKETIME_CACHE_DURATION: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
    };
    const env = FAKETIME && existsSync(clock) ? faked : {};
    const { code, stderr } = await runCommand("brine-dev", ["start", this.sandbox.dir, name], { env });
    if (code !== 0) throw new Error(`${name} didn't start: ${stderr}`);
  }

  async remove(): Promise<void> {
    await Promise.all([...this.links.values()].flat().map((link) => link.close()));
    await this.sandbox.dev("down").finally(() => {
      for (const disk of this.#mounts) execFileSync("umount", ["--lazy", disk]);
      const [semaphore, memory] = this.#sharedMemory.replaceAll("/", "").split(" ");
      if (memory)
        for (const file of [`sem.${semaphore}`, memory]) rmSync(`/dev/shm/${file}`, { force: true });
    });
  }
}
