import { ArgumentFault, fail, refuse } from "../errors.ts";
import { reserveItems, reserveText, spend } from "../limits.ts";
import { type Item, type Keywords, NativeFunction } from "./item.ts";

/** A filter, a test or a method. */
export type Builtin<Subject = Item> = (subject: Subject, args: Item[], kwargs: Keywords) => Item;
export type Builtins<Subject = Item> = Record<string, Builtin<Subject>>;

/** Looks only at the table's own entries, never at what JavaScript's objects inherit. */
export function entryOf<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

/**
 * Binds arguments as Python does. An optional parameter ends in `?`, and gets the body's own default.
 *
 * @example takes("width? first?", (text, width = 4, first = false) => …)
 */
export function takes<Subject = Item>(
  parameters: string,
  body: (subject: Subject, ...args: Item[]) => Item,
): Builtin<Subject> {
  const declared = parameters.split(" ").filter(Boolean);
  const names = declared.map((name) => name.replace("?", ""));
  const required = declared.filter((name) => !name.endsWith("?"));
  return (subject, args, kwargs) => {
    if (args.length > names.length) refuse(`takes at most ${names.length} argument(s), not ${args.length}`);
    const bound = kwargs.size > 0 ? [...args] : args;
    for (const [name, item] of kwargs) {
      const at = names.indexOf(name);
      if (at < 0) refuse(`has no argument '${name}'`);
      if (at < args.length) refuse(`got two values for argument '${name}'`);
      bound[at] = item;
    }
    const absent = required.find((_, at) => bound[at] === undefined);
    return absent ? refuse(`needs the argument '${absent}'`) : body(subject, ...bound);
  };
}

/** A built-in that takes nothing but its subject. */
export function plain<Subject = Item>(body: (subject: Subject) => Item): Builtin<Subject> {
  return takes("", body);
}

/** A built-in that takes any number of positional arguments. */
export function variadic<Subject = Item>(body: (subject: Subject, args: Item[]) => Item): Builtin<Subject> {
  return (subject, args, kwargs) =>
    kwargs.size > 0 ? refuse("takes no keyword arguments") : body(subject, args);
}

/** Runs a built-in, charges for what it made, and names it in complaints about its arguments. */
export function invoke<Subject extends Item>(
  label: string,
  builtin: Builtin<Subject>,
  subject: Subject,
  args: Item[],
  kwargs: Keywords,
): Item {
  spend(typeof subject === "string" ? 0.5 + subject.length / 256 : 0.5);
  try {
    const result = builtin(subject, args, kwargs);
    if (result === subject) return result;
    if (typeof result === "string" || result instanceof Uint8Array) reserveText(result.length);
    else if (Array.isArray(result) && typeof subject === "string") reserveItems(result.length);
    return result;
  } catch (error) {
    if (error instanceof ArgumentFault) fail(`${label} ${error.message}`);
    throw error;
  }
}

export function boundMethod<Subject extends Item>(
  methods: Builtins<Subject>,
  subject: Subject,
  name: string,
): NativeFunction | undefined {
  const method = entryOf(methods, name);
  return method && new NativeFunction((args, kwargs) => invoke(`${name}()`, method, subject, args, kwargs));
}
