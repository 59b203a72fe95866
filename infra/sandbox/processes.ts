import { execFile, spawn } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { listProcessIds, processStartTime, processStat } from "../../libs/host/system/index.ts";
import { type Layout, SandboxError } from "./layout.ts";

const MARK = "BRINE_SANDBOX";
const PARENT_FIELD = 1;
const SESSION_FIELD = 3;
const FLAGS_FIELD = 6;
const PENDING_SIGNALS_FIELD = 28;
const EXITING_FLAG = 4;
const SIGKILL_BIT = 1 << 8;
const STOP_WITHIN_MS = 15_000;

/** Resolves to whether the condition came true in time. */
export async function waitUntil(
  condition: () => boolean | Promise<boolean>,
  timeoutMs: number,
  shortestPauseMs = 0,
): Promise<boolean> {
  const giveUpAt = performance.now() + timeoutMs;
  for (let pauseMs = 10; !(await condition()); pauseMs = Math.min(pauseMs * 1.2, 250)) {
    if (performance.now() > giveUpAt) return false;
    await sleep(Math.max(pauseMs, shortestPauseMs));
  }
  return true;
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

/** One named process of a sandbox, with its pid in `run/NAME.pid` and its output in `log/NAME.log`. */
export class SandboxProcess {
  readonly name: string;
  readonly #layout: Layout;

  constructor(layout: Layout, name: string) {
    this.#layout = layout;
    this.name = name;
  }

  #file(ending: string): string {
    return this.#layout.path("run", `${this.name}.${ending}`);
  }

  get logFile(): string {
    return this.#layout.path("log", `${this.name}.log`);
  }

  /** Its pid, while it runs. */
  get pid(): number | undefined {
    if (!existsSync(this.#file("born"))) return undefined;
    const [pid, birth, dir] = readFileSync(this.#file("born"), "utf8").split("\n");
    // A copy of a sandbox's folder must not take the original's processes for its own.
    return processStartTime(Number(pid)) === birth && dir === this.#layout.realDir ? Number(pid) : undefined;
  }

  /** It has been sent SIGKILL, and the kernel is still taking it down. */
  get isDying(): boolean {
    const { pid } = this;
    const fields = pid === undefined ? undefined : processStat(pid);
    if (!fields) return false;
    const isExiting = (Number(fields[FLAGS_FIELD]) & EXITING_FLAG) !== 0;
    return isExiting || (Number(fields[PENDING_SIGNALS_FIELD]) & SIGKILL_BIT) !== 0;
  }

  /** Starts it in the background. With `notifies`, resolves once it says that it is ready, or ends. */
  async launch([program = "", ...args]: readonly string[], notifies = false): Promise<void> {
    const log = openSync(this.logFile, "a", 0o600);
    const env = { ...process.env, [MARK]: this.#layout.realDir, BRINE_READY_FD: notifies ? "3" : undefined };
    const child = spawn(program, args, {
      cwd: "/",
      env,
      detached: true,
      stdio: ["ignore", log, log, notifies ? "pipe" : "ignore"],
    });
    closeSync(log);
    await new Promise((resolve, reject) => child.once("spawn", resolve).once("error", reject));
    writeFileSync(this.#file("pid"), `${child.pid}\n`);
    writeFileSync(
      this.#file("born"),
      `${child.pid}\n${processStartTime(child.pid ?? 0)}\n${this.#layout.realDir}`,
    );
    const channel = child.stdio[3];
    if (channel)
      await new Promise((resolve) =>
        channel.once("data", resolve).once("close", resolve).once("error", resolve),
      );
    channel?.destroy();
    child.unref();
  }

  /** When it wakes, it waits for its turn on a core. A host that doesn't allow this is only slower. */
  scheduleAsBatch(): Promise<unknown> {
    const args = ["--all-tasks", "--batch", "--pid", "0", String(this.pid)];
    return new Promise((resolve) => execFile("chrt", args, resolve));
  }

  /** Waits for the condition, and fails with the end of the log should the process end or never get there. */
  async expect(
    what: string,
    condition: () => boolean | Promise<boolean>,
    timeoutMs = 120_000,
  ): Promise<void> {
    const inTime = await waitUntil(async () => this.pid === undefined || (await condition()), timeoutMs);
    if (inTime && this.pid !== undefined) return;
    const tail = readFileSync(this.logFile, "utf8").trimEnd().split("\n").slice(-8).join("\n");
    throw new SandboxError(
      `${this.name} ${inTime ? "ended before it could" : "took too long to"} ${what}. The end of ${this.logFile}:\n${tail}`,
    );
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const { pid } = this;
    if (pid !== undefined) {
      send(pid, signal);
      send(pid, "SIGCONT");
      if (!(await waitUntil(() => this.pid === undefined, STOP_WITHIN_MS))) send(pid, "SIGKILL");
      await waitUntil(() => this.pid === undefined, STOP_WITHIN_MS);
    }
    for (const ending of ["pid", "born"]) rmSync(this.#file(ending), { force: true });
  }
}

function processesWhere(test: (pid: number) => boolean): number[] {
  return listProcessIds().filter((pid) => {
    try {
      return pid !== process.pid && test(pid);
    } catch {
      return false;
    }
  });
}

async function killAll(find: () => number[]): Promise<void> {
  await waitUntil(() => {
    const pids = find();
    for (const pid of pids) send(pid, "SIGKILL");
    return pids.length === 0;
  }, STOP_WITHIN_MS);
}

/** Ends what the sandbox's processes left behind, such as jobs, which outlive their minion. */
export function killDescendants(layout: Layout): Promise<void> {
  const mark = `${MARK}=${layout.realDir}`;
  return killAll(() =>
    withOffspring(
      processesWhere((pid) => readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(mark)),
    ),
  );
}

/** Adds their children and the members of their sessions, since a command may have cleared its environment. */
function withOffspring(pids: number[]): number[] {
  const found = new Set(pids);
  const others = pids.length > 0 ? processesWhere((pid) => processStartTime(pid) !== undefined) : [];
  const stats = others.map((pid) => ({ pid, fields: processStat(pid) ?? [] }));
  for (const elder of found) {
    for (const { pid, fields } of stats)
      if ([fields[PARENT_FIELD], fields[SESSION_FIELD]].includes(String(elder))) found.add(pid);
  }
  return [...found];
}

/** Ends the backends of a PostgreSQL that was killed. They overwrite their environment, but keep their folder. */
export function killBackends(dataDir: string): Promise<void> {
  const isBackend = (pid: number): boolean =>
    readlinkSync(`/proc/${pid}/cwd`) === dataDir &&
    readFileSync(`/proc/${pid}/comm`, "utf8") === "postgres\n";
  return killAll(() => processesWhere(isBackend));
}
