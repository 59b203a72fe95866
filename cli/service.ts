import { closeSync, writeSync } from "node:fs";
import { isLookingUpName } from "../libs/bus/index.ts";
import { createLogger, type Logger, type LogLevel } from "../libs/logging/index.ts";
import { EXIT } from "./exit.ts";

/** A service that hasn't wound down by then is ended anyway. */
const STOP_WITHIN_MS = 1500;

/** Runs a service in the foreground until SIGTERM or SIGINT. */
export async function runService(
  name: string,
  { level, warnings }: { level: LogLevel; warnings: readonly string[] },
  serve: (log: Logger, signal: AbortSignal) => Promise<void>,
): Promise<number> {
  const log = await createLogger(name, level);
  for (const warning of warnings) log.warn(warning);
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  process.on("SIGTERM", stop).on("SIGINT", stop);
  const overdue = new Promise<void>((resolve) => {
    stopping.signal.addEventListener("abort", () => setTimeout(resolve, STOP_WITHIN_MS));
  });
  await Promise.race([serve(log, stopping.signal), overdue]);
  log.info("Stopped.");
  if (isLookingUpName()) {
    // An exit would wait for the resolver; the signal's own action doesn't.
    process.off("SIGTERM", stop).kill(process.pid, "SIGTERM");
  }
  return EXIT.ok;
}

/** A launcher that wants to know when the service is ready names a file descriptor in `BRINE_READY_FD`. */
export function takeReadyNotifier(): () => void {
  const descriptor = Number(process.env.BRINE_READY_FD);
  delete process.env.BRINE_READY_FD;
  return () => {
    try {
      if (!(descriptor > 2)) return;
      writeSync(descriptor, "ready\n");
      closeSync(descriptor);
    } catch {
      // The launcher has stopped waiting.
    }
  };
}
