import { ExecutionError, type Facts } from "../execution/index.ts";
import { type Dict, isDict, pythonRepr, type Value } from "../python/index.ts";
import { BoundedCache } from "../roots/index.ts";
import { type CompiledTarget, compileTarget, TargetError, type TargetSpec } from "../targeting/index.ts";

export type FactTarget = Omit<TargetSpec, "nodegroups">;

const MAX_CACHED_CHARACTERS = 1024 * 1024;
const ENTRY_OVERHEAD_CHARACTERS = 100;

/** A top file tests the same targets for every minion. */
const compiled = new BoundedCache<string, CompiledTarget | TargetError>(MAX_CACHED_CHARACTERS);

/**
 * Tests one minion, with the nodegroups of its `opts`. Gives the reason instead when the target is
 * malformed, and throws when a pattern runs into its time limit, since "no match" would be a guess.
 */
export function matchFacts(spec: FactTarget, facts: Facts): boolean | TargetError {
  const target = targetOf(spec, facts);
  if (target instanceof TargetError) return target;
  try {
    return target.matches(facts) === true;
  } catch (error) {
    throw error instanceof TargetError ? new ExecutionError(error.message, { cause: error }) : error;
  }
}

function targetOf(spec: FactTarget, facts: Facts): CompiledTarget | TargetError {
  const nodegroups = facts.opts.get("nodegroups") ?? new Map();
  let key = JSON.stringify([spec.type, spec.delimiter, spec.expr]);
  if (spec.type === "nodegroup" || key.includes("N@")) key += textOf(nodegroups);
  let target = compiled.get(key);
  if (target) return target;
  try {
    target = compileTarget({ ...spec, nodegroups });
  } catch (error) {
    if (!(error instanceof TargetError)) throw error;
    target = error;
  }
  compiled.set(key, target, key.length + ENTRY_OVERHEAD_CHARACTERS);
  return target;
}

const nodegroupTexts = new WeakMap<Dict, string>();

function textOf(nodegroups: Value): string {
  if (!isDict(nodegroups)) return pythonRepr(nodegroups);
  const text = nodegroupTexts.get(nodegroups) ?? pythonRepr(nodegroups);
  nodegroupTexts.set(nodegroups, text);
  return text;
}
