import { type ChildProcess, execFile, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** One run of the benchmark: its scratch folder, and all that it must stop when it ends. */
export class Run {
  readonly dir: string;
  /** Small sizes and few rounds, to try the benchmark itself. */
  readonly quick: boolean;
  readonly #whole: Run | undefined;
  readonly #cleanUps = new Set<() => Promise<void>>();
  readonly #commands = new Set<ChildProcess>();
  #closing: Promise<void> | undefined;

  constructor(quick: boolean, whole?: Run) {
    this.quick = quick;
    this.#whole = whole;
    this.dir = whole?.dir ?? realpathSync(mkdtempSync(join(tmpdir(), "brine-bench-")));
  }

  /** A part of this run, in the same folder. Closing it stops only what was started through it. */
  part(): Run {
    this.assertOpen();
    const part = new Run(this.quick, this);
    this.defer(() => part.close());
    return part;
  }

  get isClosing(): boolean {
    return this.#closing !== undefined || (this.#whole?.isClosing ?? false);
  }

  say(text: string): void {
    const seconds = Math.round(process.uptime());
    process.stderr.write(`[${String(seconds).padStart(4)} s] ${text}\n`);
  }

  rounds(full: number): number {
    return this.quick ? Math.min(full, 3) : full;
  }

  /** Gives a function that does the clean-up early. Either way it is done once. */
  defer(cleanUp: () => Promise<void>): () => Promise<void> {
    let done: Promise<void> | undefined;
    const once = (): Promise<void> => {
      done ??= cleanUp();
      return done;
    };
    this.#cleanUps.add(once);
    return once;
  }

  /** Runs a command to its end, and times the whole process. */
  async command(argv: readonly string[], env = process.env): Promise<Finished> {
    this.assertOpen();
    const { child, finished } = execute(argv, env);
    this.#commands.add(child);
    return finished.finally(() => this.#commands.delete(child));
  }

  /** Starts a server in a process group of its own, which `stop` ends. */
  server(argv: readonly string[], env = process.env): Server {
    this.assertOpen();
    const [program = "", ...args] = argv;
    const child = spawn(program, args, { env, detached: true, stdio: ["pipe", "pipe", "ignore"] });
    const ended = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
    const { pid } = child;
    const stop = this.defer(async () => {
      if (pid !== undefined && child.exitCode === null && child.signalCode === null)
        process.kill(-pid, "SIGKILL");
      await ended;
    });
    if (pid === undefined) throw new Error(`${program} could not be started.`);
    const spoke = Promise.race([new Promise((resolve) => child.stdout.once("data", resolve)), ended]);
    return { pid, stop, spoke };
  }

  assertOpen(): void {
    if (this.isClosing) throw new Error("The benchmark is stopping.");
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      const exits = Array.from(this.#commands, (child) => {
        child.kill("SIGKILL");
        // Its own children may hold these open.
        child.stdout?.destroy();
        child.stderr?.destroy();
        return new Promise((resolve) => child.once("close", resolve));
      });
      await Promise.all(exits);
      for (const cleanUp of Array.from(this.#cleanUps).reverse())
        await cleanUp().catch((error: Error) => this.say(`Cleaning up failed: ${error.message}`));
      if (!this.#whole) await removeFolder(this.dir);
    })();
    return this.#closing;
  }
}

export interface Server {
  readonly pid: number;
  /** Resolves at its first output, or its end. */
  readonly spoke: Promise<unknown>;
  stop(): Promise<void>;
}

export interface Finished {
  readonly ms: number;
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export function execute([program = "", ...args]: readonly string[], env = process.env) {
  let finish: (result: Finished) => void;
  const finished = new Promise<Finished>((resolve) => {
    finish = resolve;
  });
  const began = performance.now();
  const child = execFile(program, args, { env, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
    finish({
      ms: performance.now() - began,
      code: child.exitCode,
      stdout,
      stderr: stderr || (error?.message ?? ""),
    }),
  );
  return { child, finished };
}

/** Also waits for the disk, so that the next measurement doesn't. */
export async function removeFolder(dir: string): Promise<void> {
  // A large fleet leaves a million files, which rm removes much sooner than Node.
  await execute(["rm", "-rf", dir]).finished;
  rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  await execute(["sync", "--file-system", dirname(dir)]).finished;
}

export function writeFiles(dir: string, files: Readonly<Record<string, string>>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
}
