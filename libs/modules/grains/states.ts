import {
  anyValue,
  defineState,
  flag,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  type Dict,
  dict,
  isDict,
  isEqual,
  isTruthy,
  pythonStr,
  traverse,
  type Value,
} from "../../python/index.ts";

const path = { name: text, delimiter: withDefault(text, ":") };
const pathAndValue = { ...path, value: anyValue };
const off = withDefault(flag, false);

/** One grain, perhaps nested, as it is now. */
class Grain {
  /** With `:` between its levels. */
  readonly name: string;
  readonly value: Value | undefined;
  readonly #context: StateContext;

  constructor({ name, delimiter }: { name: string; delimiter: string }, context: StateContext) {
    this.name = delimiter === "" ? name : name.replaceAll(delimiter, ":");
    this.value = traverse(context.grains(), this.name);
    this.#context = context;
  }

  /** Gives `done`, with what `grains.set` changed unless `done` says otherwise, or else why it refused. */
  async set(
    value: Value,
    options: Record<string, boolean>,
    done: { comment: string; changes?: Dict },
  ): Promise<StateResult> {
    const answer = await this.#context.call("grains.set", [this.name, value], dict(options));
    const field = (key: string) => (isDict(answer) ? answer.get(key) : undefined);
    if (field("result") !== true) return { result: false, comment: pythonStr(field("comment") ?? answer) };
    const changes = field("changes");
    return { result: true, changes: isDict(changes) ? changes : undefined, ...done };
  }

  notAList(): StateResult {
    return { result: false, comment: `Grain ${this.name} is not a valid list` };
  }

  missing(result: boolean): StateResult {
    return { result, comment: `Grain ${this.name} does not exist` };
  }
}

function asList(value: Value): Value[] {
  return Array.isArray(value) ? value : [value];
}

function holds(list: readonly Value[], wanted: Value): boolean {
  return list.some((item) => isEqual(item, wanted));
}

const exists = defineState({
  doc: "Fails unless a grain exists.",
  strict: true,
  params: path,
  apply(named, context) {
    const result = new Grain(named, context).value !== undefined;
    return { result, comment: result ? "Grain exists" : "Grain does not exist" };
  },
});

const present = defineState({
  doc: "Sets a grain.",
  strict: true,
  params: { ...pathAndValue, force: off },
  apply({ value, force, ...named }, context) {
    const grain = new Grain(named, context);
    const { name } = grain;
    if (isEqual(grain.value, value)) return { result: true, comment: "Grain is already set" };
    if (!context.test)
      return grain.set(value, { force }, { comment: `Set grain ${name} to ${pythonStr(value)}` });
    if (grain.value === undefined) {
      return { result: null, comment: `Grain ${name} is set to be added`, changes: dict({ new: name }) };
    }
    const changes = dict({ changed: new Map([[name, value]]) });
    return { result: null, comment: `Grain ${name} is set to be changed`, changes };
  },
});

const absent = defineState({
  doc: "Sets a grain to None or, with destructive, deletes it.",
  strict: true,
  params: { ...path, destructive: off, force: off },
  apply({ destructive, force, ...named }, context) {
    const grain = new Grain(named, context);
    const { name } = grain;
    if (grain.value === undefined) return grain.missing(true);
    if (grain.value === null && !destructive) return { result: true, comment: "Grain is already set" };
    const changes = dict(destructive ? { deleted: name } : { grain: name, value: null });
    const [forecast, comment] = destructive
      ? [`Grain ${name} is set to be deleted`, `Grain ${name} was deleted`]
      : [`Value for grain ${name} is set to be deleted (None)`, `Value for grain ${name} was set to None`];
    if (context.test) return { result: null, comment: forecast, changes };
    return grain.set(null, { destructive, force }, { comment, changes });
  },
});

const listPresent = defineState({
  doc: "Keeps values in a list grain.",
  strict: true,
  params: pathAndValue,
  async apply({ value, ...named }, context) {
    const grain = new Grain(named, context);
    const { name } = grain;
    const current = isTruthy(grain.value) ? grain.value : [];
    if (!Array.isArray(current)) return grain.notAList();
    const lacking = asList(value).filter((item) => !holds(current, item));
    const shown = pythonStr(value);
    if (lacking.length === 0) return { result: true, comment: `Value ${shown} is already in grain ${name}` };
    if (context.test) {
      const comment =
        current.length > 0
          ? `Value ${shown} is set to be appended to grain ${name}`
          : `Grain ${name} is set to be added`;
      return { result: null, comment, changes: dict({ new: grain.value ?? "" }) };
    }
    const done = await grain.set(
      [...current, ...lacking],
      { force: true },
      { comment: `Append value ${shown} to grain ${name}` },
    );
    return done.result ? { ...done, changes: dict({ new: done.changes }) } : done;
  },
});

const listAbsent = defineState({
  doc: "Keeps values out of a list grain.",
  strict: true,
  params: pathAndValue,
  apply({ value, ...named }, context) {
    const grain = new Grain(named, context);
    const { name, value: current } = grain;
    if (!isTruthy(current)) return grain.missing(true);
    if (!Array.isArray(current)) return grain.notAList();
    const deleted = asList(value).filter((item) => holds(current, item));
    const fate = context.test ? `in grain ${name} is set to be deleted` : `was deleted from grain ${name}`;
    const comment = asList(value)
      .map(
        (item) => `Value ${pythonStr(item)} ${holds(deleted, item) ? fate : `is absent from grain ${name}`}`,
      )
      .join("\n");
    if (deleted.length === 0) return { result: true, comment };
    const changes = dict({ deleted });
    if (context.test) return { result: null, comment, changes };
    return grain.set(
      current.filter((item) => !holds(deleted, item)),
      { force: true },
      { comment, changes },
    );
  },
});

const append = defineState({
  doc: "Adds a value to a list grain that exists.",
  strict: true,
  params: { ...pathAndValue, convert: off },
  apply({ value, convert, ...named }, context) {
    const grain = new Grain(named, context);
    const { name } = grain;
    if (grain.value === undefined) return grain.missing(false);
    const isList = Array.isArray(grain.value);
    if (!isList && !convert) return grain.notAList();
    const current = grain.value === null ? [] : asList(grain.value);
    const lacking = asList(value).filter((item) => !holds(current, item));
    const shown = pythonStr(value);
    if (isList && lacking.length === 0) {
      return { result: true, comment: `Value ${shown} is already in the list for grain ${name}` };
    }
    const changes = dict({ added: value });
    if (context.test) {
      const comment = isList
        ? `Value ${shown} in grain ${name} is set to be added`
        : `Grain ${name} is set to be converted to list and value ${shown} will be added`;
      return { result: null, comment, changes };
    }
    return grain.set(
      [...current, ...lacking],
      { force: true },
      { comment: `Value ${shown} was added to grain ${name}`, changes },
    );
  },
});

export const states: StateModule = {
  exists,
  present,
  absent,
  list_present: listPresent,
  list_absent: listAbsent,
  append,
};
