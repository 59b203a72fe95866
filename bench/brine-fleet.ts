import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { BrineClient } from "../libs/client/index.ts";
import { askJobcacheStatus } from "../libs/protocol/index.ts";
import { check, until } from "./measure.ts";
import { execute, type Finished, type Run, writeFiles } from "./run.ts";
import { minionIds } from "./workloads.ts";

/** `npm run` starts scripts in the package's folder. */
export const PACKAGE_ROOT = process.cwd();

/** V8 gives back what a minion's start needed after about ten quiet seconds, which takes it 0.1 s of CPU. */
export const TIDIED_WITHIN_MS = 15_000;

const commandLine = (name: string, args: readonly string[]): string[] => [
  process.execPath,
  join(PACKAGE_ROOT, "bin", `${name}.cjs`),
  ...args,
];

interface PingOptions {
  readonly timeoutSeconds?: number | "default";
  onPublished?(): void;
}

/** A sandbox, driven through the real commands. */
export class BrineFleet {
  readonly dir: string;
  readonly down: () => Promise<void>;
  readonly #run: Run;
  #client: BrineClient | undefined;
  #size = "";
  #grownAt = 0;

  constructor(run: Run, name: string) {
    this.#run = run;
    this.dir = join(run.dir, name);
    this.down = run.defer(async () => {
      await this.#client?.close();
      await execute(commandLine("brine-dev", ["down", this.dir])).finished;
    });
  }

  /** Grows to this many minion processes and simulated minions. */
  async grow(real: number, simulated = 0): Promise<this> {
    if (this.#size === `${real} ${simulated}`) return this;
    this.#size = `${real} ${simulated}`;
    this.#run.say(`Starting Brine with ${real} real and ${simulated} simulated minions`);
    this.write({ "fleet.yaml": JSON.stringify(minionIds(real).map((id) => ({ id }))) });
    await this.dev("up", "--simulate", String(simulated));
    this.#grownAt = performance.now();
    await this.settle();
    return this;
  }

  /** Resolves once the newest minions have finished starting. */
  untilTidied(): Promise<void> {
    return sleep(Math.max(this.#grownAt + TIDIED_WITHIN_MS - performance.now(), 0));
  }

  /** Gives the time until this many simulated minions are accepted, connected and targetable. */
  async simulate(count: number): Promise<number> {
    this.#size = "";
    const { ms } = await this.dev("up", "--simulate", String(count));
    await this.settle();
    return ms;
  }

  write(files: Readonly<Record<string, string>>): void {
    writeFiles(this.dir, files);
  }

  async dev(command: string, ...args: string[]): Promise<Finished> {
    const finished = await this.#run.command(commandLine("brine-dev", [command, this.dir, ...args]));
    check(finished.code === 0, `brine-dev ${command} failed: ${finished.stderr}`);
    return finished;
  }

  brine(...args: string[]): Promise<Finished> {
    return this.#run.command(commandLine("brine", ["-c", this.dir, ...args]));
  }

  runner(...args: string[]): Promise<Finished> {
    return this.#run.command(commandLine("brine-run", ["-c", this.dir, ...args]));
  }

  get client(): BrineClient {
    this.#client ??= new BrineClient({ configDir: this.dir });
    return this.#client;
  }

  pid(name: string): number {
    return Number(readFileSync(join(this.dir, "run", `${name}.pid`), "utf8"));
  }

  async postgresUrl(): Promise<string> {
    const { stdout } = await this.dev("status", "--out=json");
    const { postgres } = v.parse(v.object({ postgres: v.nullable(v.string()) }), JSON.parse(stdout));
    if (postgres === null) throw new Error("This row needs PostgreSQL's server. Install it.");
    return postgres;
  }

  /** Waits for the jobcache, so that one round's work doesn't spill into the next. */
  settle(): Promise<void> {
    return until("the jobcache to catch up", async () => {
      const status = await this.client.ask(askJobcacheStatus, {}).catch(() => undefined);
      return status?.ready === true && !status.lag;
    });
  }

  /** Runs a job through the library, and gives the time from its publication to its last outcome. */
  async ping(
    target: string,
    minions: number,
    { timeoutSeconds = 60, onPublished }: PingOptions = {},
  ): Promise<number> {
    const began = performance.now();
    const { job } = await this.client.publish({
      target,
      calls: [{ fun: "test.ping" }],
      timeoutSeconds: timeoutSeconds === "default" ? undefined : timeoutSeconds,
    });
    check(job !== undefined, `nobody matched ${target}.`);
    onPublished?.();
    let answers = 0;
    const { counts } = await this.client.follow(job, {
      onUpdates(updates) {
        for (const { result } of updates) if (result?.value === true) answers++;
      },
    });
    const ms = performance.now() - began;
    check(answers === minions, `${answers} of ${minions} minions answered: ${JSON.stringify(counts)}`);
    return ms;
  }
}
