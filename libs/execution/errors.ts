/** An expected failure of a function. Its message, for the operator, names the cause and the remedy. */
export class ExecutionError extends Error {
  override name = "ExecutionError";
}

/** The arguments don't fit the function: one is missing, surplus or of the wrong type. */
export class InvalidArgumentsError extends ExecutionError {
  override name = "InvalidArgumentsError";
}

/** It holds the names alone: a value may come from pillar. */
export class UnknownKeywordsError extends InvalidArgumentsError {
  override name = "UnknownKeywordsError";
  readonly keywords: readonly string[];

  constructor(keywords: readonly string[]) {
    super(`The following keyword arguments are not valid: ${keywords.join(", ")}`);
    this.keywords = keywords;
  }
}

export class UnknownFunctionError extends ExecutionError {
  override name = "UnknownFunctionError";

  constructor(fun: string) {
    super(`'${fun}' is not available.`);
  }
}

/** A file, or something in it, is missing. In test mode, an earlier state may be due to put it there. */
export class NotThereError extends ExecutionError {
  override name = "NotThereError";
  /** By default, the state's `name`. */
  readonly path: string | undefined;

  constructor(message: string, path?: string) {
    super(message);
    this.path = path;
  }
}
