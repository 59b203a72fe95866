import { createRequire } from "node:module";
import { ChannelClosedError, type Child, describeExit, startChild } from "../child/index.ts";
import { ExecutionError } from "../execution/index.ts";
import { pythonStr } from "../python/index.ts";
import { callbacks } from "./callbacks.ts";
import { pythonMethod } from "./messages.ts";
import { PythonError, type Scope } from "./scope.ts";

/** How long Python has to heed a cancellation. */
const GRACE_MS = 2000;
const MAX_TIMER_MS = 2 ** 31 - 1;

interface Request {
  readonly method: "load" | "call" | "render";
  readonly params: object;
  /** The file to blame when Python can't say. */
  readonly shown: string;
  readonly limitSeconds: number | undefined;
}

/** A Python process, started on first use, and again after it has died. */
export class Interpreter {
  readonly #scopes = new Map<number, Scope>();
  #lastScope = 0;
  #child: Child | undefined;

  /** Gives the encoded value. Rejects with a `PythonError`, or with the reason of the job's signal. */
  async run(request: Request, scope: Scope): Promise<{ value: Uint8Array; retcode: number }> {
    const { method, shown, limitSeconds } = request;
    const { signal, opts } = scope.context;
    signal.throwIfAborted();
    const program = pythonStr(opts.get("python_executable") ?? "python3");
    const child = this.#running(program);
    const id = ++this.#lastScope;
    const stopping = new AbortController();
    const timers: NodeJS.Timeout[] = [];
    const stop = (reason: string) => {
      stopping.abort(reason);
      timers.push(setTimeout(() => child.process.kill("SIGKILL"), GRACE_MS));
    };
    const onAbort = () => stop("the job was ended");
    const onLate = () => stop(`it was stopped after ${limitSeconds} s, which python_timeout allows`);
    if (limitSeconds) timers.push(setTimeout(onLate, Math.min(limitSeconds * 1000, MAX_TIMER_MS)));
    signal.addEventListener("abort", onAbort);
    this.#scopes.set(id, scope);
    try {
      // A state's `umask` is this process's for as long as the state runs.
      const params = { ...request.params, scope: id, site: scope.library.number, umask: process.umask() };
      const reply = await child.channel.call(pythonMethod(method), params, stopping.signal);
      if ("failure" in reply) throw new PythonError({ file: shown, ...reply.failure });
      return reply;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ChannelClosedError)) throw error;
      if (child.process.pid === undefined) {
        const reason = `${program} could not be started. Install Python 3, or name it in python_executable`;
        throw new PythonError({ file: shown, reason, cause: "lacking" });
      }
      // It may have closed the channel and lived on.
      timers.push(setTimeout(() => child.process.kill("SIGKILL"), GRACE_MS));
      const reason = stopping.signal.reason ?? `Python died (${describeExit(await child.exited)})`;
      throw new PythonError({ file: shown, reason, cause: "stopped" });
    } finally {
      for (const timer of timers) clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
      this.#scopes.delete(id);
    }
  }

  close(): void {
    this.#child?.process.kill("SIGKILL");
    this.#child = undefined;
  }

  #running(program: string): Child {
    if (this.#child) return this.#child;
    // The build puts the folder beside each bundle that needs it.
    const host = createRequire(import.meta.url).resolve("./python/host.py");
    const handlers = callbacks((id) => {
      const scope = this.#scopes.get(id);
      if (!scope) throw new ExecutionError("The call that this belongs to has ended.");
      return scope;
    });
    // Standard output may be a command's JSON, so prints go to standard error.
    const child = startChild(program, ["-B", "-u", host], { handlers, stdout: 2, stderr: 2 });
    // A process that it forked may hold the socket open.
    child.process.on("exit", () => child.channel.close()).on("error", () => child.channel.close());
    void child.channel.closed.then(() => {
      if (this.#child === child) this.#child = undefined;
    });
    this.#child = child;
    return child;
  }
}
