import { EXIT } from "../exit.ts";

/** Runs `work` until it ends or Ctrl-C or SIGTERM comes; then `onSignal` gets the exit code that is usual for it. */
export async function untilInterrupted<T>(
  work: () => Promise<T>,
  onSignal: (exitCode: number) => T,
): Promise<T> {
  let interrupt: (signal: NodeJS.Signals) => void = () => undefined;
  const interrupted = new Promise<NodeJS.Signals>((resolve) => {
    interrupt = resolve;
  });
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  try {
    return await Promise.race([
      work(),
      interrupted.then((signal) => onSignal(signal === "SIGINT" ? EXIT.interrupted : EXIT.terminated)),
    ]);
  } finally {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}
