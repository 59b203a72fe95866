/** A document that can't be read. It never quotes the document's values, which may be pillar. */
export class YamlError extends Error {
  override name = "YamlError";
  readonly reason: string;
  /** Counted from 1. */
  readonly line: number;
  /** Counted from 1. */
  readonly column: number;

  constructor(reason: string, line: number, column: number, file?: string) {
    super(`${file === undefined ? "Invalid YAML at" : `${file},`} line ${line}, column ${column}: ${reason}`);
    this.reason = reason;
    this.line = line;
    this.column = column;
  }

  static at(source: string, offset: number, reason: string): YamlError {
    const lines = source.slice(0, offset).split("\n");
    return new YamlError(reason, lines.length, (lines.at(-1)?.length ?? 0) + 1);
  }
}
