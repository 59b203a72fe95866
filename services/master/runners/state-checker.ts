import { type ChildProcess, spawn } from "node:child_process";
import { programArgv } from "../../../libs/config/index.ts";
import type { CheckFindings, CheckOrder } from "../../../libs/states/index.ts";

const HEAP_LIMIT_MIB = 512;
const MINION_LIMIT_MS = 60_000;

/** Checks one minion at a time in a child process, and starts another after one that it had to end. */
export class StateChecker {
  readonly #signal: AbortSignal;
  #child: ChildProcess | undefined;

  /** The signal kills the process. */
  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  check(order: CheckOrder): Promise<CheckFindings> {
    this.#child ??= this.#start();
    const child = this.#child;
    return new Promise((resolve) => {
      const settle = (findings: CheckFindings): void => {
        clearTimeout(timer);
        child.off("message", settle).off("close", onClose);
        resolve(findings);
      };
      const fail = (error: string): void => {
        this.close();
        settle({ errors: [error] });
      };
      const onClose = (code: number | null, signal: string | null): void =>
        fail(
          `The checking process died (${signal ?? `exit code ${code}`}), perhaps at its memory limit of ${HEAP_LIMIT_MIB} MiB. Try state.check on the minion.`,
        );
      const timer = setTimeout(
        () => fail(`The states did not compile within the time limit of ${MINION_LIMIT_MS / 1000} s.`),
        MINION_LIMIT_MS,
      );
      child.on("message", settle).on("close", onClose);
      // A failed send means that the process is dying, which `onClose` reports.
      child.send(order, () => undefined);
    });
  }

  close(): void {
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
  }

  #start(): ChildProcess {
    return spawn(
      process.execPath,
      [`--max-old-space-size=${HEAP_LIMIT_MIB}`, ...programArgv("state-check")],
      {
        // What it prints as it dies may hold pillar.
        stdio: ["ignore", "ignore", "ignore", "ipc"],
        serialization: "advanced",
        signal: this.#signal,
        killSignal: "SIGKILL",
      },
    ).on("error", () => undefined);
  }
}
