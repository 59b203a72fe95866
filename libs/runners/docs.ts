import type { Parameter } from "../execution/index.ts";
import { pythonRepr } from "../python/index.ts";
import { type Runner, unsupported } from "./runner.ts";

export function offeredParameters(runner: Runner): [string, Parameter<unknown>][] {
  return Object.entries(runner.params).filter(([, parameter]) => parameter !== unsupported);
}

export function runnerDoc(fun: string, runner: Runner): string {
  return `${runner.doc}\n\n${runnerUsage(fun, runner)}`;
}

export function runnerUsage(fun: string, runner: Runner): string {
  const parameters = offeredParameters(runner).map(([name, { fallback }]) =>
    fallback ? `[${name}=${pythonRepr(fallback.shown)}]` : name.toUpperCase(),
  );
  return ["brine-run", fun, ...parameters].join(" ");
}
