export class UsageError extends Error {
  override name = "UsageError";
}

/** The command has done all that was asked, such as printing its help. */
export class EarlyExit extends Error {
  override name = "EarlyExit";
}

/** Ends the command with a message and a chosen exit code. */
export class ExitError extends Error {
  override name = "ExitError";
  readonly exitCode: number;

  constructor(exitCode: number, message: string) {
    super(message);
    this.exitCode = exitCode;
  }
}
