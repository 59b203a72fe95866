import { takeKeywords } from "../arguments/index.ts";
import {
  bindArguments,
  ExecutionError,
  either,
  integer,
  listOf,
  mapping,
  number,
  optional,
  text,
} from "../execution/index.ts";
import { type Call, validate } from "../protocol/index.ts";
import { type Dict, isDict, pythonStr, type Value } from "../python/index.ts";
import { type Action, actionSchema } from "./messages.ts";

/** Reads the actions out of a rendered reactor file. */

const MAX_ACTIONS = 1000;
const MAX_NAME_LENGTH = 200;
/** `cmd` is Salt's older word for `local`. */
const FUNCTION = /^(local|cmd|runner|wheel|caller)\.(\w{1,100}\.\w{1,100})$/;
/** Salt takes these, and starts every action at once all the same. */
const ORDERING = /^(order|(require|watch|onchanges|onfail|prereq|listen|use)(_in|_any|_all)?)$/;

const LOCAL = {
  params: {
    tgt: either(text, listOf(text)),
    tgt_type: optional(text),
    expr_form: optional(text),
    delimiter: optional(text),
    timeout: optional(number),
    queue_for: optional(number),
    batch: optional(text),
    batch_wait: optional(number),
    subset: optional(integer),
  },
  varkwargs: "ignored",
};

/** Throws an `ExecutionError` that quotes no argument. */
export function actionsIn(rendered: Value): Action[] {
  if (!isDict(rendered)) throw new ExecutionError("it must map each action's id to its function");
  const actions = Array.from(rendered).flatMap(([id, body]) => {
    const name = pythonStr(id).slice(0, MAX_NAME_LENGTH);
    try {
      return declarationsIn(name, body).map(([fun, items]) => readAction(name, fun, keywordsIn(items)));
    } catch (error) {
      throw new ExecutionError(`in the action '${name}': ${(error as Error).message}`);
    }
  });
  if (actions.length > MAX_ACTIONS)
    throw new ExecutionError(`it has ${actions.length} actions, and the limit is ${MAX_ACTIONS}`);
  return actions;
}

function declarationsIn(name: string, body: Value): [fun: string, items: Value[]][] {
  if ((name === "include" || name === "extend") && !isDict(body))
    throw new ExecutionError(`a reactor has no ${name}. List both files in the reactor key`);
  if (typeof body === "string") return [[body, []]];
  if (!isDict(body) || body.size === 0)
    throw new ExecutionError("it needs a function, such as local.cmd.run");
  return Array.from(body, ([key, given]) => {
    const items = [given ?? []].flat();
    // As in a state, the function may be an item under its kind.
    const rest = pythonStr(key).includes(".") ? undefined : items.find((item) => typeof item === "string");
    if (rest === undefined) return [pythonStr(key), items];
    return [`${pythonStr(key)}.${rest}`, items.filter((item) => item !== rest)];
  });
}

function keywordsIn(items: readonly Value[]): Dict {
  if (!items.every(isDict)) throw new ExecutionError("each of its items must be a key with a value");
  return new Map(items.flatMap((item) => [...item]));
}

function readAction(name: string, declared: string, keywords: Dict): Action {
  const [, word, fun = ""] = FUNCTION.exec(declared) ?? [];
  if (!word)
    throw new ExecutionError(
      "its function must be local., runner. or wheel. and a name, as in local.cmd.run",
    );
  if (word === "caller")
    throw new ExecutionError("Brine has no reactor on minions, so no caller. Use local with a tgt");
  const ignored = Array.from(keywords.keys(), pythonStr).filter((key) => ORDERING.test(key));
  for (const key of ignored) keywords.delete(key);
  const call = takeCall(fun, keywords);
  const noting = (keys: readonly string[]) =>
    keys.length > 0 ? `These keys change nothing here: ${keys.join(", ").slice(0, 1000)}.` : undefined;
  if (word === "runner" || word === "wheel") {
    const kwargs = new Map([...keywords, ...call.kwargs]);
    return { name, kind: word, call: { ...call, kwargs }, note: noting(ignored) };
  }
  const { named, surplus } = bindArguments(LOCAL, [], keywords);
  const { tgt, tgt_type, expr_form, delimiter, timeout, queue_for, batch, batch_wait, subset } = named;
  const job = {
    target: { type: tgt_type ?? expr_form ?? "glob", expr: tgt, delimiter },
    timeoutSeconds: timeout || undefined,
    queueSeconds: queue_for,
    subset,
    batch: batch === undefined ? undefined : { sizes: batch, waitSeconds: batch_wait },
  };
  validate(actionSchema.entries.job, job);
  const note = noting([...ignored, ...Array.from(surplus.kwargs.keys(), pythonStr)]);
  return { name, kind: "local", call, job, note };
}

/** Takes `args`, and the older `arg` and `kwarg`, out of the keywords. */
function takeCall(fun: string, keywords: Dict): Call {
  const [args = [], arg = [], kwarg = []] = ["args", "arg", "kwarg"].map((key) => {
    const given = keywords.get(key);
    keywords.delete(key);
    return [given ?? []].flat();
  });
  if (!kwarg.every(isDict)) throw new ExecutionError(`'kwarg' must be ${mapping.expects}`);
  const older = takeKeywords(arg);
  return {
    fun,
    args: [...older.args, ...args.filter((item) => !isDict(item))],
    kwargs: new Map([...older.kwargs, ...keywordsIn([...kwarg, ...args.filter(isDict)])]),
  };
}
