import { isTruthy, typeName, type Value, type WholeFloat } from "../../python/index.ts";
import { Fault, type MissingFeature } from "../errors.ts";
import type { Eventual } from "../pending.ts";

/** What a template computes with: Brine's values, and the kinds that exist only while it runs. */
export type Item = Scalar | Item[] | Mapping | TemplateObject;
type Scalar = null | boolean | number | bigint | WholeFloat | string | Uint8Array;
export type Mapping = Map<Item, Item>;
export type Keywords = ReadonlyMap<string, Item>;

export const NO_KEYWORDS: Keywords = new Map();

/** A template reaches an object only through these hooks, never through its JavaScript properties. */
export abstract class TemplateObject {
  abstract readonly typeName: string;

  attribute(_name: string): Item | undefined {
    return undefined;
  }

  repr(_show: (item: Item) => string): string {
    return `<${this.typeName}>`;
  }

  /** Python's `str`, where it differs from `repr`. */
  text?(): string;
  call?(args: Item[], kwargs: Keywords): Eventual<Item>;
  has?(member: Item): boolean;
}

/** The result of a failed look-up. Nearly any use of it is an error. */
export class Undefined extends TemplateObject {
  readonly typeName = "Undefined";
  readonly #reason: string;
  readonly #missing: MissingFeature | undefined;

  constructor(reason: string, missing?: MissingFeature) {
    super();
    this.#reason = reason;
    this.#missing = missing;
  }

  fail(): never {
    throw new Fault(this.#reason, { missing: this.#missing });
  }

  override repr(): string {
    return "Undefined";
  }

  override text(): string {
    return this === OMITTED ? "" : this.fail();
  }

  override call(_args: Item[], _kwargs: Keywords): Eventual<Item> {
    return this.fail();
  }
}

/** An inline `if` without `else` gives the one undefined value that is empty and false. */
export const OMITTED = new Undefined("an inline 'if' was false and has no 'else'");

export function defined<T extends Item>(item: T): T {
  return item instanceof Undefined ? item.fail() : item;
}

/** Like `defined`, for the uses that `OMITTED` allows. */
export function usable(item: Item): Item {
  return item === OMITTED ? item : defined(item);
}

export class NativeFunction extends TemplateObject {
  readonly typeName = "function";
  override readonly call: (args: Item[], kwargs: Keywords) => Eventual<Item>;

  constructor(call: NativeFunction["call"]) {
    super();
    this.call = call;
  }
}

/** Anything iterable and sized, other than text, lists and dicts. */
export abstract class Collection extends TemplateObject {
  abstract members(): readonly Item[];
}

export class Tuple extends Collection {
  readonly typeName = "tuple";
  readonly items: readonly Item[];
  readonly #fields: readonly string[] | undefined;

  constructor(items: readonly Item[], fields?: readonly string[]) {
    super();
    this.items = items;
    this.#fields = fields;
  }

  members(): readonly Item[] {
    return this.items;
  }

  override attribute(name: string): Item | undefined {
    return this.#fields && this.items[this.#fields.indexOf(name)];
  }

  override repr(show: (item: Item) => string): string {
    return `(${this.items.map(show).join(", ")}${this.items.length === 1 ? "," : ""})`;
  }
}

export class Range extends Collection {
  readonly typeName = "range";
  readonly length: number;
  readonly start: number;
  readonly stop: number;
  readonly step: number;
  #numbers: number[] | undefined;

  constructor(start: number, stop: number, step: number) {
    super();
    this.start = start;
    this.stop = stop;
    this.step = step;
    this.length = Math.max(0, Math.ceil((stop - start) / step));
  }

  members(): readonly number[] {
    if (!this.#numbers) {
      this.#numbers = [];
      for (let at = 0; at < this.length; at++) this.#numbers.push(this.start + at * this.step);
    }
    return this.#numbers;
  }

  override attribute(name: string): Item | undefined {
    return name === "start" || name === "stop" || name === "step" ? this[name] : undefined;
  }

  override repr(): string {
    return `range(${this.start}, ${this.stop}${this.step === 1 ? "" : `, ${this.step}`})`;
  }
}

/** A live view of a dict. */
export class DictView extends Collection {
  readonly typeName: "dict_keys" | "dict_values" | "dict_items";
  readonly mapping: Mapping;

  constructor(typeName: DictView["typeName"], mapping: Mapping) {
    super();
    this.typeName = typeName;
    this.mapping = mapping;
  }

  members(): Item[] {
    if (this.typeName === "dict_items") return pairsOf(this.mapping);
    return [...(this.typeName === "dict_keys" ? this.mapping.keys() : this.mapping.values())];
  }

  override repr(show: (item: Item) => string): string {
    return `${this.typeName}(${show(this.members())})`;
  }
}

export function pairsOf(mapping: Mapping): Tuple[] {
  return [...mapping].map((entry) => new Tuple(entry));
}

/** Its members are the keys of a dict, so they stay in the order of their arrival. */
export class ItemSet extends Collection {
  readonly typeName = "set";
  readonly mapping: Mapping = new Map();

  members(): Item[] {
    return [...this.mapping.keys()];
  }

  override repr(show: (item: Item) => string): string {
    return this.mapping.size > 0 ? `{${this.members().map(show).join(", ")}}` : "set()";
  }
}

/** What `map`, `select` and their like give. As in Python, it is always true and can be read only once. */
export class Generator extends TemplateObject {
  readonly typeName = "generator";
  readonly unread: Item[];

  constructor(items: Item[]) {
    super();
    this.unread = items;
  }

  take(count = this.unread.length): Item[] {
    return this.unread.splice(0, count);
  }

  override repr(): string {
    return "<generator object>";
  }
}

export class Namespace extends TemplateObject {
  readonly typeName = "Namespace";
  readonly fields: Mapping;

  constructor(fields: Mapping) {
    super();
    this.fields = fields;
  }

  override attribute(name: string): Item | undefined {
    return this.fields.get(name);
  }

  override repr(show: (item: Item) => string): string {
    return `<Namespace ${show(this.fields)}>`;
  }
}

export function kindOf(item: Item): string {
  return item instanceof TemplateObject ? item.typeName : typeName(item as Value);
}

export function truth(item: Item): boolean {
  if (typeof item === "boolean") return item;
  if (!(item instanceof TemplateObject)) return isTruthy(item as Value);
  if (item instanceof DictView || item instanceof ItemSet) return item.mapping.size > 0;
  return item instanceof Collection ? item.members().length > 0 : usable(item) !== OMITTED;
}
