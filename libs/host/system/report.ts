import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";

/** A mount that doesn't answer can hold a tool such as `df` for ever. */
const REPORT_TIMEOUT_SECONDS = 20;

/** The lines that a read-only tool prints. Partial output counts, as when one mount can't be examined. */
export async function reportLines(argv: string[], context: ExecutionContext): Promise<string[]> {
  const { stdout, stderr, retcode, timedOut } = await context.run({
    argv,
    cwd: "/",
    env: { LC_ALL: "C.UTF-8" },
    timeoutSeconds: REPORT_TIMEOUT_SECONDS,
  });
  if (timedOut)
    throw new ExecutionError(
      `${argv[0]} gave no answer in ${REPORT_TIMEOUT_SECONDS} s. Look for a hung mount.`,
    );
  if (retcode !== 0 && stdout === "")
    throw new ExecutionError(stderr.trim() || `${argv[0]} exited with ${retcode}.`);
  return stdout.split("\n").filter(Boolean);
}
