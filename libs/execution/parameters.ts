import { type Dict, isDict, isNumeric, isTruthy, pythonStr, toNumber, type Value } from "../python/index.ts";

/**
 * What a call may need arranged before it runs.
 * - `masterSettings`: the master's nodegroups and state settings in `opts`, to match or to render.
 * - `siteModules`: it lists or may call any function, so it is isolated on a minion that has site modules.
 * - `ownProcess`: it is isolated, whatever its function's mode.
 */
export type Need = "masterSettings" | "siteModules" | "ownProcess";

/** One typed parameter of an execution function or a state function. */
export interface Parameter<T> {
  /** Completes "must be …" in an error. */
  readonly expects: string;
  /** What the function gets when the caller gives nothing; absent when the parameter is required. */
  readonly fallback?: { readonly value: T; readonly shown: Value };
  /** What a call needs once it gives this parameter a true value. */
  readonly needs?: readonly Need[];
  /** When a state makes the call, the state's own `runas` or `umask` is the default. */
  readonly inheritsFromState?: boolean;
  /** Gives `INVALID` when the value doesn't fit. */
  convert(value: Value): T | typeof INVALID;
}

export const INVALID: unique symbol = Symbol("invalid");

export type ParameterList = Record<string, Parameter<unknown>>;
export type ArgumentsOf<P extends ParameterList> = {
  [Name in keyof P]: P[Name] extends Parameter<infer T> ? T : never;
};

export function parameter<T>(expects: string, convert: (value: Value) => T | typeof INVALID): Parameter<T> {
  return { expects, convert };
}

export const anyValue: Parameter<Value> = parameter("a value", (value) => value);

/** Takes numbers and booleans too, because the command line and YAML type `42` before it gets here. */
export const text: Parameter<string> = parameter("text", (value) =>
  typeof value === "string" || typeof value === "boolean" || isNumeric(value) ? pythonStr(value) : INVALID,
);

export const flag: Parameter<boolean> = parameter("True or False", (value) => {
  if (typeof value === "boolean") return value;
  if (value === 0 || value === 1) return value === 1;
  return typeof value === "string" && /^(true|false)$/i.test(value) ? /^t/i.test(value) : INVALID;
});

export const number: Parameter<number> = parameter("a number", (value) => {
  if (isNumeric(value)) return toNumber(value);
  return typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : INVALID;
});

export const integer: Parameter<number> = parameter("a whole number", (value) => {
  const converted = number.convert(value);
  return Number.isSafeInteger(converted) ? converted : INVALID;
});

export const mapping: Parameter<Dict> = parameter("a mapping", (value) => (isDict(value) ? value : INVALID));

export function oneOf<const Choice extends string>(...choices: Choice[]): Parameter<Choice> {
  return parameter(
    `one of ${choices.join(", ")}`,
    (value) => choices.find((choice) => choice === value) ?? INVALID,
  );
}

/** A list; a single item stands for a list of one, as it does throughout Salt. */
export function listOf<T>(item: Parameter<T>): Parameter<T[]> {
  return parameter(`${item.expects}, or a list of such`, (value) => {
    const items: T[] = [];
    for (const member of Array.isArray(value) ? value : [value]) {
      const converted = item.convert(member);
      if (converted === INVALID) return INVALID;
      items.push(converted);
    }
    return items;
  });
}

/** Variables for a command. */
export const environment = parameter<Record<string, string>>("a mapping, or a list of mappings", (value) => {
  const mappings = isTruthy(value) ? [value].flat() : [];
  if (!mappings.every(isDict)) return INVALID;
  const entries = mappings.flatMap((mapping) => [...mapping]);
  return Object.fromEntries(
    entries.map(([name, item]) => [pythonStr(name), item === null ? "" : pythonStr(item)]),
  );
});

/** A list, or its items in one text with commas between them. */
export function commaList<T>(item: Parameter<T>): Parameter<T[]> {
  const list = listOf(item);
  return parameter(list.expects, (value) =>
    list.convert(typeof value === "string" ? value.split(",").map((part) => part.trim()) : value),
  );
}

export function either<A, B>(first: Parameter<A>, second: Parameter<B>): Parameter<A | B> {
  return parameter<A | B>(`${first.expects}, or ${second.expects}`, (value) => {
    const converted = first.convert(value);
    return converted === INVALID ? second.convert(value) : converted;
  });
}

export function needing<T>(needs: readonly Need[], inner: Parameter<T>): Parameter<T> {
  return { ...inner, needs };
}

/** May be left out or `None`; the function then gets `undefined`. */
export function optional<T>(inner: Parameter<T>): Parameter<T | undefined> {
  return {
    expects: inner.expects,
    fallback: { value: undefined, shown: null },
    convert: (value) => (value === null ? undefined : inner.convert(value)),
  };
}

/** May be left out. `None` also means the default, unless the inner type accepts it. */
export function withDefault<T>(inner: Parameter<T>, value: NoInfer<T> & Value): Parameter<T> {
  return {
    expects: inner.expects,
    fallback: { value, shown: value },
    convert(given) {
      const converted = inner.convert(given);
      return converted === INVALID && given === null ? value : converted;
    },
  };
}
