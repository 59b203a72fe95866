import { existsSync } from "node:fs";
import type { StateContext } from "../../execution/index.ts";
import { ExecutionError, InvalidArgumentsError } from "../../execution/index.ts";
import { failureComment } from "../../execution/state-outcome.ts";
import { type Dict, dict, isDict, isTruthy, pythonStr, traverse, type Value } from "../../python/index.ts";
import type { Chunk } from "../compile/chunks.ts";
import { type GlobalArguments, GUARD_OPTIONS } from "./global-arguments.ts";
import type { Outcome } from "./outcome.ts";
import { fillSlots } from "./slots.ts";

/** The outcome of a state that `onlyif`, `unless` or `creates` says not to run. */
export async function checkGuards(
  chunk: Chunk,
  { onlyif, unless, creates, cmd_opts_exclude }: GlobalArguments,
  context: StateContext,
): Promise<Outcome | undefined> {
  const comments: string[] = [];
  const warnings: string[] = [];
  let skip = false;
  for (const [keyword, given, skipsWhen] of [
    ["onlyif", onlyif, false],
    ["unless", unless, true],
  ] as const) {
    // A template may leave an empty mapping, which asks nothing.
    const conditions = given.filter((condition) => !isDict(condition) || condition.size > 0);
    if (conditions.length === 0) continue;
    const options = commandOptions(chunk, cmd_opts_exclude);
    const holds = await all(conditions, async (condition) => {
      if (typeof condition === "boolean") return condition;
      if (typeof condition !== "string") return functionHolds(condition, context);
      try {
        return await succeeds(condition, options, context);
      } catch (error) {
        if (!(error instanceof ExecutionError) || error instanceof InvalidArgumentsError) throw error;
        // As in Salt, a command that can't start skips the state: in test mode its `cwd` may not exist yet.
        warnings.push(`The ${keyword} command could not start: ${failureComment(error)}`);
        return skipsWhen;
      }
    });
    comments.push(`${keyword} condition is ${holds}`);
    skip ||= holds === skipsWhen;
  }
  if (creates !== undefined) {
    const created = describeCreated(creates);
    comments.push(created ?? "Creates files not found");
    skip ||= created !== undefined;
  }
  return skip ? { result: true, comment: comments.join("\n"), warnings, skippedBy: "guard" } : undefined;
}

/** Lets `check_cmd` decide whether the state succeeded. */
export async function applyCheckCommands(
  outcome: Outcome,
  commands: readonly string[],
  context: StateContext,
): Promise<Outcome> {
  if (commands.length === 0) return outcome;
  const result = await all(commands, (command) => succeeds(command, new Map(), context));
  return { ...outcome, result, comment: `check_cmd determined the state ${result ? "succeeded" : "failed"}` };
}

async function all<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<boolean> {
  for (const item of items) if (!(await test(item))) return false;
  return true;
}

function commandOptions({ module, args }: Chunk, excluded: readonly string[]): Dict {
  // A user's `shell` is for logging in, and often refuses to run anything.
  const applies = (key: string) => !excluded.includes(key) && !(module === "user" && key === "shell");
  return new Map(
    [...args].filter(([key, value]) => GUARD_OPTIONS.includes(key) && applies(key) && value !== null),
  );
}

async function succeeds(command: string, options: Dict, context: StateContext): Promise<boolean> {
  const kwargs = new Map([...(await fillSlots(options, context)), ...dict({ python_shell: true })]);
  return (await context.call("cmd.retcode", [command], kwargs)) === 0;
}

async function functionHolds(condition: Dict, context: StateContext): Promise<boolean> {
  const kwargs = new Map(await fillSlots(condition, context));
  const [fun = null, args = [], path] = ["fun", "args", "get_return"].map((key) => {
    const value = kwargs.get(key);
    kwargs.delete(key);
    return value;
  });
  const outcome = { retcode: 0 };
  const returned = await context.call(pythonStr(fun), Array.isArray(args) ? args : [args], kwargs, outcome);
  if (outcome.retcode !== 0) return false;
  return isTruthy(path === undefined || path === null ? returned : traverse(returned, pythonStr(path), ":"));
}

function describeCreated(creates: Value): string | undefined {
  const paths = Array.isArray(creates) ? creates : [creates];
  if (!paths.every((path) => typeof path === "string")) {
    throw new InvalidArgumentsError("'creates' must be a path, or a list of paths");
  }
  if (paths.length === 0 || !paths.every((path) => existsSync(path))) return undefined;
  return Array.isArray(creates) ? "All files in creates exist" : `${paths[0]} exists`;
}
