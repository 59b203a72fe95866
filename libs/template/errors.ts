/** Something that Salt's templates may use and Brine lacks. */
export interface MissingFeature {
  kind: "function" | "filter" | "test";
  name: string;
}

interface FaultDetails {
  missing?: MissingFeature | undefined;
  cause?: unknown;
}

/** A template failed. The reason names variables, attributes and types, never data, which may be secret. */
export class TemplateError extends Error {
  override name = "TemplateError";
  /** The template where the fault is, which may be an imported one. */
  readonly file: string;
  readonly line: number;
  readonly reason: string;
  readonly missing?: MissingFeature;

  constructor(file: string, line: number, reason: string, details: FaultDetails = {}) {
    super(`${file}, line ${line}: ${reason}`, { cause: details.cause });
    this.file = file;
    this.line = line;
    this.reason = reason;
    if (details.missing) this.missing = details.missing;
  }
}

/** A failure that doesn't know its place yet. The renderer turns it into a `TemplateError`. */
export class Fault extends Error {
  override name = "Fault";
  readonly missing: MissingFeature | undefined;

  constructor(reason: string, details: FaultDetails = {}) {
    super(reason, { cause: details.cause });
    this.missing = details.missing;
  }
}

export function fail(reason: string): never {
  throw new Fault(reason);
}

/** Bad arguments to a built-in. The reason reads on from the built-in's name, which the caller adds. */
export class ArgumentFault extends Fault {}

export function refuse(reason: string): never {
  throw new ArgumentFault(reason);
}
