import { appendFileSync, openSync } from "node:fs";
import {
  formatOutput,
  isOutputter,
  OUTPUTTERS,
  OutputError,
  type OutputOptions,
  type Outputter,
  printable,
} from "../../libs/output/index.ts";
import { type Dict, dict, pythonStr, toPlain, type Value } from "../../libs/python/index.ts";
import { UsageError } from "../errors.ts";
import { atMostOne, requireFor } from "../option-checks.ts";
import type { OutputChoices } from "./output-options.ts";
import type { Terminal } from "./terminal.ts";

/** Prints results in the format and to the place that the options and the config file ask for. */
export class Printer {
  /** The outputter that the operator chose, which overrides a function's own. */
  readonly chosen: string | undefined;
  readonly #terminal: Terminal;
  readonly #options: OutputOptions;
  readonly #file: { path: string; append: boolean; descriptor?: number } | undefined;

  /** Refuses bad choices now, before anything has run. */
  constructor(terminal: Terminal, choices: OutputChoices, config: Dict) {
    atMostOne(choices, ["no-color", "force-color"]);
    requireFor(choices, ["out-file-append"], ["out-file"]);
    this.chosen = choices.out ?? configuredOutputter(config, terminal);
    this.#terminal = terminal;
    this.#options = outputOptions(choices, config);
    this.#rehearse(this.chosen ?? "nested");
    const path = choices["out-file"];
    this.#file = path === undefined ? undefined : { path, append: choices["out-file-append"] };
    if (path !== undefined) assertWritable(path);
  }

  #rehearse(outputter: string): void {
    try {
      formatOutput(dict(), outputter, this.#options);
    } catch (error) {
      throw error instanceof OutputError ? new UsageError(error.message) : error;
    }
  }

  get isJson(): boolean {
    return this.chosen === "json";
  }

  get isColoured(): boolean {
    return this.#options.color === true;
  }

  print(data: Value, byDefault: Outputter = "nested", retcode = 0): void {
    const outputter = this.chosen ?? byDefault;
    this.#emit(this.#format(data, outputter, retcode));
  }

  #format(data: Value, outputter: string, retcode: number): string {
    try {
      return formatOutput(data, outputter, { ...this.#options, retcode });
    } catch (error) {
      if (!(error instanceof OutputError)) throw error;
      // The job has run by now, so its result must be shown somehow.
      this.#terminal.warn(error.message);
      return formatOutput(data, this.isJson ? "json" : "nested");
    }
  }

  /** A result that is laid out already. */
  printText(text: string): void {
    this.#emit(printable(text));
  }

  /** Words around the results. As in Salt they go to standard output, unless that must hold only JSON. */
  remark(text: string): void {
    this.#terminal.writeLine(printable(text), this.isJson ? "stderr" : "stdout");
  }

  #emit(text: string): void {
    const file = this.#file;
    if (!file) {
      if (text !== "") this.#terminal.writeLine(text);
      return;
    }
    try {
      file.descriptor ??= openSync(file.path, file.append ? "a" : "w");
      if (text !== "") appendFileSync(file.descriptor, `${text}\n`);
    } catch (error) {
      this.#terminal.failToWrite(file.path, error as Error);
    }
  }
}

function configuredOutputter(config: Dict, terminal: Terminal): string | undefined {
  const name = config.get("output");
  if (typeof name !== "string") return undefined;
  if (isOutputter(name)) return name;
  terminal.warn(`Ignoring "output: ${name}" in the config file. Use one of: ${OUTPUTTERS.join(", ")}.`);
  return undefined;
}

/** Opens for appending, so that a command which then fails leaves the old content. */
function assertWritable(path: string): void {
  try {
    openSync(path, "a");
  } catch (error) {
    throw new UsageError(`--out-file can't be written: ${(error as Error).message}`);
  }
}

function outputOptions(choices: OutputChoices, config: Dict): OutputOptions {
  const options: Record<string, unknown> = {};
  for (const [key, value] of config) {
    if (/^(state_|out\.table\.|(output|nested)_indent$)/.test(pythonStr(key)))
      options[pythonStr(key)] = toPlain(value);
  }
  const { "out-indent": indent, "state-verbose": verbose } = choices;
  if (indent !== undefined && !(Number.isInteger(indent) && indent <= 1000))
    throw new UsageError(`--out-indent takes a whole number up to 1000, not ${indent}.`);
  if (verbose !== undefined && !/^(true|false)$/i.test(verbose))
    throw new UsageError(`--state-verbose takes True or False, not "${verbose}".`);
  const isTerminal = choices["out-file"] === undefined && process.stdout.isTTY && process.env.TERM !== "dumb";
  const wantsColour = !choices["no-color"] && !process.env.NO_COLOR && config.get("color") !== false;
  return {
    ...options,
    color: choices["force-color"] || (isTerminal === true && wantsColour),
    ...(indent !== undefined && { output_indent: indent }),
    ...(verbose !== undefined && { state_verbose: /^t/i.test(verbose) }),
    ...(choices["state-output"] && { state_output: choices["state-output"] }),
    ...(choices["output-diff"] && { state_output_diff: true }),
  };
}
