import { CompoundCommandError, splitCompound } from "../../libs/arguments/index.ts";
import type { JobRequest } from "../../libs/client/index.ts";
import type { Call, TargetRequest } from "../../libs/protocol/index.ts";
import { ExitError, UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { unparsedNames } from "../invocation.ts";
import { atMostOne, checkCount, checkSeconds, refuseAlongside, requireFor } from "../option-checks.ts";
import { type BrineOptions, TARGET_FLAGS } from "./command-line.ts";

export function checkOptions(options: BrineOptions): void {
  atMostOne(options, Object.keys(TARGET_FLAGS));
  atMostOne(options, ["preview-target", "explain-target", "doc"]);
  atMostOne(options, ["hide-timeout", "show-timeout"]);
  atMostOne(options, ["failhard", "max-errors"]);
  refuseAlongside(options, "async", ["stream", "doc"]);
  requireFor(options, ["batch-wait", "max-errors"], ["batch", "batch-safe-limit"]);
  requireFor(options, ["batch-safe-size"], ["batch-safe-limit"]);
  for (const name of ["timeout", "batch-wait", "queue-for"]) checkSeconds(options, name, "allowed");
  checkSeconds(options, "job-timeout", "refused");
  checkCount(options, "subset", 1);
  checkCount(options, "max-errors", 0);
  checkCount(options, "batch-safe-limit", 0);
  for (const name of ["batch", "batch-safe-size"] as const) checkBatchSizes(name, options[name]);
  if (options.delimiter === "") throw new UsageError("--delimiter can't be empty.");
}

function checkBatchSizes(name: string, sizes: string | undefined): void {
  const isSize = (word: string): boolean => {
    const [, count, percent] = /^\s*(?:(\d{1,9})|(\d+(?:\.\d+)?)%)\s*$/.exec(word) ?? [];
    return Number(count) > 0 || (Number(percent) > 0 && Number(percent) <= 100);
  };
  if (sizes === undefined || sizes.split(",").every(isSize)) return;
  throw new UsageError(
    `--${name} takes a count above 0 (5), a percentage up to 100 (10%), or a ramp of them (1,10%,50%), not "${sizes}".`,
  );
}

export function targetOf(options: BrineOptions, text: string): TargetRequest {
  const type = atMostOne(options, Object.keys(TARGET_FLAGS))?.replace("-", "_") ?? "glob";
  const expr = type === "list" ? text.split(/[\s,]+/).filter(Boolean) : text;
  return { type, expr, delimiter: options.delimiter };
}

export function callsOf(options: BrineOptions, functions: string, words: readonly string[]): Call[] {
  try {
    return splitCompound(functions, words, options["args-separator"], { noParse: unparsedNames(options) });
  } catch (error) {
    throw error instanceof CompoundCommandError ? new ExitError(EXIT.noFunction, error.message) : error;
  }
}

export function batchOf(options: BrineOptions, sizes: string | undefined): JobRequest["batch"] {
  if (sizes === undefined) return undefined;
  return {
    sizes,
    waitSeconds: options["batch-wait"],
    maxErrors: options.failhard ? 1 : options["max-errors"],
  };
}
