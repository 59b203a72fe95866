import { ExecutionError } from "../execution/index.ts";
import { TemplateError } from "../template/index.ts";
import { TextEncodingError, YamlError } from "../yaml/index.ts";

/** Something that Salt has and Brine lacks. */
interface Lacking {
  readonly kind: "function" | "filter" | "test" | "renderer";
  readonly name: string;
}

/** A top or SLS file could not be read, rendered or understood. The reason holds no data of the file. */
export class SlsError extends ExecutionError {
  override name = "SlsError";
  /** From its root. For a fault in an imported template, the file that imports it. */
  readonly file: string;
  readonly line: number | undefined;
  readonly reason: string;
  readonly missing: Lacking | undefined;

  constructor(file: string, line: number | undefined, reason: string, missing?: Lacking) {
    super(`${file}${line === undefined ? "" : `, line ${line}`}: ${reason}`);
    this.file = file;
    this.line = line;
    this.reason = reason;
    this.missing = missing;
  }
}

/** Why the site's module that should have this function doesn't offer it. */
export type WhyAbsent = (fun: string) => string | undefined;

/** Places an expected failure in `file`. Any other error is a bug, and is given back as it is. */
export function asSlsError(file: string, error: unknown, whyAbsent?: WhyAbsent): unknown {
  if (error instanceof SlsError) return error;
  if (error instanceof TemplateError) {
    const why = error.missing?.kind === "function" && whyAbsent?.(error.missing.name);
    const reason = why ? `${error.reason}. ${why}` : error.reason;
    return error.file === file
      ? new SlsError(file, error.line, reason, error.missing)
      : new SlsError(file, undefined, `in ${error.file}, line ${error.line}: ${reason}`, error.missing);
  }
  if (error instanceof YamlError || error instanceof TextEncodingError) {
    return new SlsError(file, error.line, error.reason);
  }
  return error instanceof ExecutionError ? new SlsError(file, undefined, error.message) : error;
}
