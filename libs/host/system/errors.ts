/** Why a job's `AbortSignal` fired. Commands get to handle a `SIGTERM`; any other reason ends them at once. */
export class JobAbort extends Error {
  override name = "JobAbort";
  readonly signalName: NodeJS.Signals;

  constructor(signalName: NodeJS.Signals, message = `The job was ended by ${signalName}.`) {
    super(message);
    this.signalName = signalName;
  }
}

/** The `ENOENT` and the like of a failed system call. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Gives `undefined` when the path that `operation` works on doesn't exist. */
export async function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}
