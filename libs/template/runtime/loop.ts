import { fail, refuse } from "../errors.ts";
import type { Eventual } from "../pending.ts";
import { type Builtins, boundMethod, entryOf, variadic } from "../values/builtin.ts";
import { equal } from "../values/compare.ts";
import { type Item, TemplateObject, Undefined } from "../values/item.ts";

function neighbour(loop: Loop, offset: number, side: string): Item {
  const item = loop.items[loop.position + offset];
  return item === undefined ? new Undefined(`there is no ${side} item`) : item;
}

const FIELDS: Record<string, (loop: Loop) => Item> = {
  index: (loop) => loop.position + 1,
  index0: (loop) => loop.position,
  revindex: (loop) => loop.items.length - loop.position,
  revindex0: (loop) => loop.items.length - loop.position - 1,
  first: (loop) => loop.position === 0,
  last: (loop) => loop.position === loop.items.length - 1,
  length: (loop) => loop.items.length,
  depth: (loop) => loop.depth + 1,
  depth0: (loop) => loop.depth,
  previtem: (loop) => neighbour(loop, -1, "previous"),
  nextitem: (loop) => neighbour(loop, 1, "next"),
};

const METHODS: Builtins<Loop> = {
  cycle: variadic((loop, args) =>
    args.length > 0 ? (args[loop.position % args.length] as Item) : refuse("needs items"),
  ),
  changed: variadic((loop, args) => {
    const previous = loop.lastWatched;
    loop.lastWatched = args;
    return !equal(previous, args);
  }),
};

type Recurse = (source: Item) => Eventual<string>;

/** The `loop` variable. */
export class Loop extends TemplateObject {
  readonly typeName = "LoopContext";
  readonly items: readonly Item[];
  readonly depth: number;
  position = 0;
  lastWatched: Item = null;
  readonly #recurse: Recurse | undefined;

  constructor(items: readonly Item[], depth: number, recurse: Recurse | undefined) {
    super();
    this.items = items;
    this.depth = depth;
    this.#recurse = recurse;
  }

  override attribute(name: string): Item | undefined {
    const field = entryOf(FIELDS, name);
    return field ? field(this) : boundMethod<Loop>(METHODS, this, name);
  }

  override repr(): string {
    return `<LoopContext ${this.position + 1}/${this.items.length}>`;
  }

  override call(args: Item[]): Eventual<Item> {
    if (!this.#recurse) fail("only a loop marked 'recursive' can be called");
    return args.length === 1 ? this.#recurse(args[0] as Item) : fail("loop() takes one argument");
  }
}
