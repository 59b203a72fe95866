import type { CallRule } from "../protocol/index.ts";
import { type Dict, isDict, PythonRegexError, pythonStr, typeName, type Value } from "../python/index.ts";
import { type CompiledTarget, compileTarget, TargetError } from "../targeting/index.ts";
import { wholeMatcher } from "./patterns.ts";

/** The message says where the rule is, and what is wrong with it. */
export class RuleError extends Error {
  override name = "RuleError";
}

/** Functions that may run on some minions. */
export interface Grant {
  /** Absent when it is for every minion. */
  readonly target?: CompiledTarget | undefined;
  readonly calls: readonly CallRule[];
}

/** Runners, under `@runner`, `@wheel` or `@` and a module's name. */
export interface RunnerRule {
  readonly scope: string;
  readonly calls: readonly CallRule[];
}

export interface Rules {
  readonly grants: readonly Grant[];
  readonly runners: readonly RunnerRule[];
  /** As the config has them. */
  readonly written: readonly Value[];
  /** One for each rule that is well formed, but grants nothing. */
  readonly warnings: readonly string[];
}

export function joinRules(all: readonly Rules[]): Rules {
  return {
    grants: all.flatMap(({ grants }) => grants),
    runners: all.flatMap(({ runners }) => runners),
    written: all.flatMap(({ written }) => written),
    warnings: all.flatMap(({ warnings }) => warnings),
  };
}

const unlimited = (fun: string): CallRule => ({ fun, args: [], kwargs: new Map() });
const isScalar = (value: Value): boolean => !isDict(value) && !Array.isArray(value);

function isLimits(value: Value): value is Dict {
  return isDict(value) && Array.from(value.keys()).every((key) => key === "args" || key === "kwargs");
}

/** A value that stands where a list may. */
export function listed(value: Value | undefined): Value[] {
  return Array.isArray(value) ? value : value === null || value === undefined ? [] : [value];
}

/** Parses one user's or group's list. `place` names it in a `RuleError` or a warning. */
export function parseRules(value: Value, place: string, nodegroups: unknown): Rules {
  const written = listed(value);
  const [grants, runners, warnings]: [Grant[], RunnerRule[], string[]] = [[], [], []];
  for (const [at, rule] of written.entries()) {
    const reader = new RuleReader(`${place}, rule ${at + 1}`, warnings);
    if (typeof rule === "string") {
      if (rule.startsWith("@")) runners.push({ scope: reader.scope(rule), calls: [unlimited(".*")] });
      else grants.push({ calls: reader.calls(rule) });
      continue;
    }
    if (!isDict(rule) || rule.size === 0)
      throw reader.error(
        `it is a value of type ${typeName(rule)}. Write a function's pattern, or a target with a list of them`,
      );
    const [first] = rule;
    const [key, body] = [pythonStr(first?.[0] ?? ""), first?.[1] ?? null];
    if (rule.size > 1)
      reader.warn("it has several targets. Give each a rule of its own, starting with a dash");
    else if (key.startsWith("@")) runners.push({ scope: reader.scope(key), calls: reader.calls(body) });
    else if (isLimits(body)) reader.warn("limits on arguments need a target above the function, such as '*'");
    else grants.push({ target: reader.target(key, nodegroups), calls: reader.calls(body) });
  }
  return { grants: grants.filter(({ calls }) => calls.length > 0), runners, written, warnings };
}

/** Reads the parts of one rule. */
class RuleReader {
  readonly #place: string;
  readonly #warnings: string[];

  constructor(place: string, warnings: string[]) {
    this.#place = place;
    this.#warnings = warnings;
  }

  error(problem: string): RuleError {
    return new RuleError(`${this.#place}: ${problem.replace(/\.$/, "")}.`);
  }

  warn(problem: string): void {
    this.#warnings.push(`${this.#place} grants nothing: ${problem}.`);
  }

  scope(text: string): string {
    if (!/^@\w+$/.test(text))
      throw this.error(
        `"${text}" must be @runner, @wheel, or @ and a module's name, with functions listed beneath it`,
      );
    return text.slice(1).replace(/^(runner|wheel)s$/, "$1");
  }

  target(expr: string, nodegroups: unknown): CompiledTarget | undefined {
    try {
      return expr === "*" ? undefined : compileTarget({ type: "compound", expr, nodegroups });
    } catch (error) {
      throw error instanceof TargetError ? this.error(error.message) : error;
    }
  }

  calls(body: Value): CallRule[] {
    if (body === null) throw this.error("it lists no function. Indent the functions beneath it");
    return listed(body).flatMap((item) => {
      if (typeof item === "string") return this.#names(item).map(unlimited);
      if (!isDict(item))
        throw this.error(`it lists a value of type ${typeName(item)} where a function's pattern belongs`);
      return Array.from(item).flatMap(([name, limits]) =>
        this.#names(pythonStr(name)).flatMap((fun) =>
          [limits].flat().map((each) => this.#limited(fun, each)),
        ),
      );
    });
  }

  #names(pattern: string): string[] {
    if (pattern !== "*") return [this.#pattern(pattern)];
    this.warn("'*' is not a regular expression. For every function, write '.*'");
    return [];
  }

  #limited(fun: string, limits: Value): CallRule {
    if (!isLimits(limits)) throw this.error(`beneath ${fun} there may be only args and kwargs`);
    const [args, kwargs] = [limits.get("args") ?? [], limits.get("kwargs") ?? new Map()];
    if (!Array.isArray(args)) throw this.error(`the args of ${fun} must be a list`);
    if (!isDict(kwargs)) throw this.error(`the kwargs of ${fun} must map names to patterns`);
    const limit = (value: Value): string | null => {
      if (!isScalar(value))
        throw this.error(`a limit of ${fun} is a value of type ${typeName(value)}. Quote the pattern`);
      return value === null ? null : this.#pattern(pythonStr(value));
    };
    return {
      fun,
      args: args.map(limit),
      kwargs: new Map(Array.from(kwargs, ([name, value]) => [pythonStr(name), limit(value)])),
    };
  }

  #pattern(pattern: string): string {
    try {
      wholeMatcher(pattern);
      return pattern;
    } catch (error) {
      if (!(error instanceof PythonRegexError)) throw error;
      throw this.error(`"${pattern}" is not a regular expression: ${error.message}`);
    }
  }
}
