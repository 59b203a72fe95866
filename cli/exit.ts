import { printable } from "../libs/output/printable.ts";
import { RequestError } from "../libs/protocol/requests/method.ts";
import { EarlyExit, ExitError, UsageError } from "./errors.ts";

export const EXIT = {
  ok: 0,
  failed: 1,
  badTarget: 2,
  noFunction: 42,
  badOption: 64,
  unreachable: 69,
  /** As a shell reports an end by SIGINT, SIGPIPE and SIGTERM. */
  interrupted: 130,
  closedPipe: 141,
  terminated: 143,
  unknownFunction: 255,
} as const;

/** A retcode as an exit code: a failure must not wrap round to 0. */
export function failureCode(retcode: number): number {
  return retcode >= 1 && retcode <= 255 ? retcode : EXIT.failed;
}

/** Errors of the language itself mean a bug in Brine, so they keep their stack. */
const BUGS = [TypeError, ReferenceError, SyntaxError];

function exitCodeOf(error: unknown): number {
  if (error instanceof UsageError) return EXIT.badOption;
  if (error instanceof ExitError) return error.exitCode;
  if (error instanceof Error && error.name === "SetupError") return EXIT.unreachable;
  if (!(error instanceof RequestError)) return EXIT.failed;
  const codes = {
    bad_target: EXIT.badTarget,
    bad_request: EXIT.badOption,
    unavailable: EXIT.unreachable,
    refused: EXIT.failed,
    denied: EXIT.failed,
    unauthenticated: EXIT.failed,
    throttled: EXIT.failed,
  };
  return codes[error.code];
}

/** Runs a program's `main`, reports what it throws, and exits once its output has been written. */
export async function runProgram(
  name: string,
  main: (argv: string[]) => Promise<number>,
  argv: string[],
): Promise<never> {
  let code: number;
  try {
    code = await main(argv);
  } catch (error) {
    code = error instanceof EarlyExit ? EXIT.ok : exitCodeOf(error);
    const text =
      error instanceof Error
        ? BUGS.some((bug) => error instanceof bug)
          ? error.stack
          : error.message
        : String(error);
    if (code !== EXIT.ok) process.stderr.write(`${name}: ${printable(text ?? "")}\n`);
  }
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((resolve) => stream.write("", resolve));
  }
  process.exit(code);
}
