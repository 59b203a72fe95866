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

/** Places an expected failure in `file`. Any other error is a bug, and is given back as it is. */
export function asSlsError(file: string, error: unknown): unknown {
  if (error instanceof SlsError) return error;
  if (error instanceof TemplateError) {
    return error.file === file
      ? new SlsError(file, error.line, error.reason, error.missing)
      : new SlsError(file, undefined, `in ${error.file}, line ${error.line}: ${error.reason}`, error.missing);
  }
  if (error instanceof YamlError || error instanceof TextEncodingError) {
    return new SlsError(file, error.line, error.reason);
  }
  return error instanceof ExecutionError ? new SlsError(file, undefined, error.message) : error;
}
