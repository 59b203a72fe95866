import { asOrdered } from "../../python/index.ts";
import { fail, refuse } from "../errors.ts";
import { placeholderText } from "../filters/random.ts";
import { MAX_RANGE_LENGTH } from "../limits.ts";
import { update } from "../methods/containers.ts";
import { type Builtins, boundMethod, plain, takes, variadic } from "../values/builtin.ts";
import { asInteger } from "../values/coerce.ts";
import {
  type Item,
  Namespace,
  NativeFunction,
  Range,
  TemplateObject,
  Tuple,
  truth,
  Undefined,
} from "../values/item.ts";
import { str } from "../values/print.ts";
import { OwnBlocks } from "./blocks.ts";
import { SaltFunctions } from "./salt-functions.ts";
import type { Scope } from "./scope.ts";

const CYCLER_METHODS: Builtins<Cycler> = {
  next: plain((cycler) => cycler.items[cycler.turns++ % cycler.items.length] as Item),
  reset: plain((cycler) => {
    cycler.turns = 0;
    return null;
  }),
};

class Cycler extends TemplateObject {
  readonly typeName = "Cycler";
  readonly items: Item[];
  turns = 0;

  constructor(items: Item[]) {
    super();
    this.items = items.length > 0 ? items : refuse("needs at least one item");
  }

  override attribute(name: string): Item | undefined {
    if (name === "current") return this.items[this.turns % this.items.length];
    return name === "items" ? new Tuple(this.items) : boundMethod<Cycler>(CYCLER_METHODS, this, name);
  }
}

function range(args: Item[]): Range {
  if (args.length < 1 || args.length > 3) refuse("takes one to three arguments");
  const [start = 0, stop = 0, step = 1] = (args.length === 1 ? [0, ...args] : args).map(asInteger);
  if (step === 0) refuse("needs a step that is not zero");
  if (![start, stop, step].every(Number.isSafeInteger))
    refuse("was given a number beyond its limit of 2**53");
  const result = new Range(start, stop, step);
  return result.length > MAX_RANGE_LENGTH
    ? refuse(`is too big: the limit is ${MAX_RANGE_LENGTH} items`)
    : result;
}

/** Tests and results in pairs, then a default. */
function ifElse(args: Item[]): Item {
  if (args.length % 2 === 0) refuse("needs pairs of test and result, then a default");
  const chosen = args.findIndex((test, at) => at % 2 === 0 && at < args.length - 1 && truth(test));
  return args.at(chosen < 0 ? -1 : chosen + 1) as Item;
}

const FUNCTIONS: Builtins = {
  cycler: variadic((_, items) => new Cycler(items)),
  dict: (_, args, kwargs) => update(new Map(), args, kwargs),
  ifelse: variadic((_, args) => ifElse(args)),
  joiner: takes("sep?", (_, separator = ", ") => {
    let calls = 0;
    return new NativeFunction(() => (calls++ > 0 ? separator : ""));
  }),
  lipsum: takes("n? html? min? max?", (_, count = 5, html = true, least = 20, most = 100) =>
    placeholderText(asInteger(count), truth(html), asInteger(least), asInteger(most)),
  ),
  namespace: (_, args, kwargs) => new Namespace(update(new Map(), args, kwargs)),
  odict: (_, args, kwargs) => update(asOrdered(new Map()), args, kwargs),
  raise: takes("msg", (_, message) => fail(str(message))),
  range: variadic((_, args) => range(args)),
};

/** What a name means when no variable has it. */
export function globalNamed(name: string, scope: Scope): Item {
  const { run } = scope.page;
  if (name === "salt") return new SaltFunctions(run);
  if (name === "self") return new OwnBlocks(scope);
  if (name === "show_full_context") {
    return new NativeFunction(() => new Map<Item, Item>([...run.host.variables, ...scope.page.variables]));
  }
  return boundMethod<Item>(FUNCTIONS, null, name) ?? new Undefined(`'${name}' is undefined`);
}
