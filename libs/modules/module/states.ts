import {
  defineState,
  InvalidArgumentsError,
  type Signature,
  type StateContext,
  type StateModule,
  type StateResult,
  type Surplus,
  text,
} from "../../execution/index.ts";
import { failureComment } from "../../execution/state-outcome.ts";
import { type Dict, dict, isDict, pythonStr, type Value } from "../../python/index.ts";

/** Arguments that the older syntax spells with `m_`, because a state has its own of that name. */
const SHADOWED = /^m_(name|names|fun|state|saltenv)$/;

/** The execution functions that a `module` state calls. */
function calledFunctions(name: string, { kwargs }: Surplus): string[] {
  return usesNewSyntax(kwargs) ? Array.from(kwargs.keys(), functionOf) : [name];
}

function usesNewSyntax(args: Dict): boolean {
  return args.size > 0 && [...args.keys()].every((key) => pythonStr(key).includes("."));
}

/** A suffix, as in `test.echo:again`, lets one state call a function twice. */
function functionOf(key: Value): string {
  return pythonStr(key).replace(/:.*/s, "");
}

/** The newer syntax: `- test.echo: [- text: hello]`, for any number of functions. */
async function runListed(calls: Dict, context: StateContext): Promise<StateResult> {
  const names = Array.from(calls.keys(), functionOf);
  const missing: string[] = [];
  for (const name of names) if (!(await context.catalog.findFunction(name))) missing.push(name);
  if (missing.length > 0) return { result: false, comment: `Unavailable function: ${missing.join(", ")}.` };
  if (context.test) return { result: null, comment: `Function ${names.join(", ")} to be executed.` };
  const changes: Dict = new Map();
  const failures: string[] = [];
  const successes: string[] = [];
  for (const [key, written] of calls) {
    const items = Array.isArray(written) ? written : written === null ? [] : [written];
    const args = items.filter((item) => !isDict(item));
    const kwargs: Dict = new Map(items.flatMap((item) => (isDict(item) ? [...item] : [])));
    try {
      const returned = await context.call(functionOf(key), args, kwargs);
      const remark = isDict(returned) ? returned.get("comment") : returned;
      if (succeeded(returned)) {
        successes.push(`${key}: ${pythonStr(remark === undefined ? "Success" : remark)}`);
        changes.set(key, returned);
      } else if (returned === false) failures.push(`'${key}': False`);
      else failures.push(`'${key}' failed: ${pythonStr(remark ?? "(error message N/A)")}`);
    } catch (error) {
      failures.push(`'${key}' failed: ${failureComment(error)}`);
    }
  }
  return { result: failures.length === 0, comment: [...failures, ...successes].join(", "), changes };
}

/** The older syntax: `name` is the function, and the other arguments are its own. */
async function runNamed(name: string, written: Dict, context: StateContext): Promise<StateResult> {
  const signature = await context.catalog.findFunction(name);
  if (!signature) return { result: false, comment: `Module function ${name} is not available` };
  if (context.test) return { result: null, comment: `Module function ${name} is set to execute` };
  const { args, kwargs } = spreadArguments(written, signature);
  try {
    const returned = await context.call(name, args, kwargs);
    const result = succeeded(returned) && !reportsFailure(returned);
    return { result, comment: `Module function ${name} executed`, changes: dict({ ret: returned }) };
  } catch (error) {
    const comment = `Module function ${name} threw an exception. Exception: ${failureComment(error)}`;
    return { result: false, comment };
  }
}

/** The older syntax passes `*args` as a list and `**kwargs` as a mapping, each under its own name. */
function spreadArguments(written: Dict, { params, varargs }: Signature): { args: Value[]; kwargs: Dict } {
  const kwargs: Dict = new Map();
  let rest: Value[] = [];
  for (const [spelling, value] of written) {
    const key = pythonStr(spelling).replace(SHADOWED, "$1");
    if (key === varargs) {
      if (!Array.isArray(value)) throw new InvalidArgumentsError(`'${key}' must be a list`);
      rest = value;
    } else if (key === "kwargs" && isDict(value)) for (const pair of value) kwargs.set(...pair);
    else kwargs.set(key, value);
  }
  const args: Value[] = [];
  for (const [key, { fallback }] of rest.length > 0 ? Object.entries(params) : []) {
    const value = kwargs.get(key);
    if (fallback || value === undefined) continue;
    args.push(value);
    kwargs.delete(key);
  }
  return { args: [...args, ...rest], kwargs };
}

function succeeded(returned: Value): boolean {
  if (!isDict(returned)) return returned !== false;
  return (returned.get("retcode") ?? 0) === 0 && returned.get("result") !== false;
}

/** Finds a failure among nested results, such as those of a state run. */
function reportsFailure(returned: Value): boolean {
  if (!isDict(returned)) return false;
  const result = returned.get("result");
  return typeof result === "boolean" ? !result : [...returned.values()].some(reportsFailure);
}

function execute({ name }: { name: string }, context: StateContext, { kwargs }: Surplus) {
  if (kwargs.has("returner")) throw new InvalidArgumentsError("'returner' is not supported");
  return usesNewSyntax(kwargs) ? runListed(kwargs, context) : runNamed(name, kwargs, context);
}

const signature = { params: { name: text }, varkwargs: "kwargs", calls: calledFunctions };
const run = defineState({ ...signature, doc: "Calls execution functions.", apply: execute, react: execute });
const wait = defineState({
  ...signature,
  doc: "Calls execution functions when a watched state changes.",
  apply: () => ({ result: true, comment: "" }),
  react: execute,
});

export const states: StateModule = { run, wait, watch: wait };
