import {
  action,
  anyValue,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  either,
  flag,
  listOf,
  type MineEntry,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, isDict, isTruthy, pythonStr, type Value } from "../../python/index.ts";

interface MineCall {
  /** Set when the entry's name is an alias. */
  readonly fun: string | undefined;
  readonly args: Value[];
  readonly kwargs: Dict;
  readonly allow: MineEntry["allow"];
}

/** A definition is a mapping of keywords, or a list of arguments and such mappings. */
function parseDefinition(definition: Value): MineCall {
  const items = Array.isArray(definition) ? definition : isDict(definition) ? [definition] : [];
  const keywords: Dict = new Map(items.filter(isDict).flatMap((item) => [...item]));
  return mineCall(
    items.filter((item) => !isDict(item)),
    keywords,
  );
}

function mineCall(args: Value[], keywords: Dict): MineCall {
  const kwargs = new Map(keywords);
  const take = (key: string) => {
    const value = kwargs.get(key) ?? null;
    kwargs.delete(key);
    return isTruthy(value) ? [value].flat().map(pythonStr) : undefined;
  };
  const [fun, target, [type = "glob"] = []] = [
    take("mine_function"),
    take("allow_tgt"),
    take("allow_tgt_type"),
  ];
  const allow = target && { type, expr: target.join(type === "list" ? "," : " ") };
  return { fun: fun?.[0], args, kwargs, allow };
}

async function evaluate(name: string, call: MineCall, context: ExecutionContext): Promise<MineEntry> {
  const value = await context.call(call.fun ?? name, call.args, call.kwargs);
  return call.allow ? { value, allow: call.allow } : { value };
}

/** `mine_functions` is a mapping from name to definition, or a list of names and such mappings. */
function definitionsIn(setting: Value | undefined): Map<string, Value> {
  const items = isTruthy(setting) ? [setting ?? null].flat() : [];
  return new Map(
    items.flatMap((item): [string, Value][] => {
      if (isDict(item)) return Array.from(item, ([name, definition]) => [pythonStr(name), definition]);
      if (typeof item === "string") return [[item, []]];
      throw new ExecutionError(
        "mine_functions must map each name to its arguments, as in 'network.ip_addrs: []'.",
      );
    }),
  );
}

/** The configuration's definition of a name beats the pillar's. */
function configuredDefinitions(opts: Dict, pillar: Dict): Map<string, Value> {
  return new Map([
    ...definitionsIn(pillar.get("mine_functions")),
    ...definitionsIn(opts.get("mine_functions")),
  ]);
}

async function update(
  definitions: Map<string, Value>,
  clear: boolean,
  context: ExecutionContext,
): Promise<Value> {
  if (definitions.size === 0 && !clear) return null;
  const entries = new Map<string, MineEntry>();
  for (const [name, definition] of definitions) {
    try {
      entries.set(name, await evaluate(name, parseDefinition(definition), context));
    } catch (error) {
      context.signal.throwIfAborted();
      // Only the kind of error: its text may quote arguments, and those may come from pillar.
      const kind = error instanceof Error ? error.name : "error";
      context.log("error", `The mine function '${name}' failed (${kind}). Call it by hand to see why.`);
    }
  }
  await context.mine.store(entries, clear);
  return true;
}

const CALLS_ANY_FUNCTION = ["siteModules", "masterSettings"] as const;
const textOrList = either(text, listOf(text));

export const functions: ExecutionModule = {
  get: query(
    "Returns what the minions of a target have stored under a name. With several names, the result is keyed by name first.",
    {
      tgt: textOrList,
      fun: textOrList,
      tgt_type: withDefault(text, "glob"),
      exclude_minion: withDefault(flag, false),
    },
    async ({ tgt, fun, tgt_type, exclude_minion }, context) => {
      const read = async (name: string) => {
        const found = new Map(await context.mine.get({ type: tgt_type, expr: tgt }, name));
        if (exclude_minion) found.delete(context.id);
        return found;
      };
      const names = new Set(Array.isArray(fun) ? fun : fun.split(","));
      if (!Array.isArray(fun) && names.size === 1) return read([...names].join());
      const byName: Dict = new Map();
      for (const name of names) {
        const found = await read(name);
        if (found.size > 0) byName.set(name, found);
      }
      return byName;
    },
  ),
  send: defineFunction({
    doc: "Calls a function and stores its result. mine_function= makes the name an alias; allow_tgt= and allow_tgt_type= limit who may read it.",
    mode: "supervised",
    needs: CALLS_ANY_FUNCTION,
    params: { name: text },
    varargs: "args",
    varkwargs: "kwargs",
    async run({ name }, context, { args, kwargs }) {
      await context.mine.store(
        new Map([[name, await evaluate(name, mineCall(args, kwargs), context)]]),
        false,
      );
      return true;
    },
  }),
  update: defineFunction({
    doc: "Calls the mine_functions of the configuration and the pillar, or those given, and stores the results. clear=True drops all other entries.",
    mode: "supervised",
    needs: CALLS_ANY_FUNCTION,
    params: { clear: withDefault(flag, false), mine_functions: optional(anyValue) },
    async run({ clear, mine_functions }, context) {
      if (isTruthy(mine_functions)) return update(definitionsIn(mine_functions), clear, context);
      let pillar: Dict;
      try {
        pillar = await context.pillar();
      } catch (error) {
        // A broken pillar must neither hold back the configuration's entries nor wipe its own.
        await update(definitionsIn(context.opts.get("mine_functions")), false, context);
        throw error;
      }
      return update(configuredDefinitions(context.opts, pillar), clear, context);
    },
  }),
  delete: action("Removes one of this minion's entries.", { fun: text }, async ({ fun }, context) => {
    await context.mine.remove(fun);
    return true;
  }),
  flush: action("Removes all of this minion's entries.", {}, async (_named, context) => {
    await context.mine.store(new Map(), true);
    return true;
  }),
  valid: defineFunction({
    doc: "Returns the configured mine functions that exist on this minion.",
    mode: "quick",
    needs: ["siteModules"],
    params: {},
    async run(_named, context) {
      const definitions = configuredDefinitions(context.opts, await context.pillar());
      if (definitions.size === 0) return null;
      const known = await context.catalog.listFunctions();
      const valid: Dict = new Map();
      for (const [name, definition] of definitions) {
        const { fun, args, kwargs } = parseDefinition(definition);
        const shown = [...args, ...Array.from(kwargs, (pair) => new Map([pair]))];
        if (known.has(fun ?? name)) valid.set(name, fun ? new Map([[fun, shown]]) : definition);
      }
      return valid;
    },
  }),
};
