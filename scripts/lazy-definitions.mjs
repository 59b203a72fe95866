// A program defines hundreds of schemas, patterns and tables, and a run uses few. So the bundles make each at its first use.

/** The mark is on valibot's functions, and may be put on any other whose result doesn't depend on when it is called. */
const PURE_FUNCTION = /^\/\/ @__NO_SIDE_EFFECTS__\nfunction ([\w$]+)/gm;
/** A `var` at the left margin, with the lines that continue it. */
const DEFINITION = /^var ([\w$]+) = (?:\/\* @__PURE__ \*\/ )?(.*(?:\n[ \])}].*)*);$/gm;
/** esbuild spells some literals as calls. Each class of Unicode in one takes V8 a good part of a millisecond. */
const PATTERN = /^(\/[^*].*\/[a-z]*$|new RegExp\()/;
const TABLE = /^new (Map|Set)\((?!\))/;
/** Every program needs the other modules of Node's, and V8 compiles one anew once a program has set its flags. */
const RARE_MODULE = /^require\("node:(?!(fs|path|os|net|crypto)")/;

const LAZY_CLASS = `class $Lazy {
  constructor(make) { this.make = make; this.made = undefined; }
  get value() { return this.made ??= this.make(); }
  set value(value) { this.made = value; this.make = () => value; }
}`;

/**
 * Takes a chunk as esbuild lays it out. Gives it without those variables, and what esbuild's `define` is to put in
 * place of their names.
 */
export function withLazyDefinitions(chunk) {
  const pure = new Set(Array.from(chunk.matchAll(PURE_FUNCTION), ([, name]) => name));
  // An object of schemas, too.
  const isSchema = (value) =>
    value
      .match(value.startsWith("{") ? /(?<=: |\*\/ )[\w$]+(?=\()/g : /^[\w$]+(?=\()/g)
      ?.some((name) => pure.has(name));
  const define = {};
  const code = chunk.replace(DEFINITION, (whole, name, value) => {
    if (!(isSchema(value) || [PATTERN, TABLE, RARE_MODULE].some((kind) => kind.test(value)))) return whole;
    define[name] = `$${name}.value`;
    return `var $${name} = new $Lazy(() => (${value}));`;
  });
  return { code: LAZY_CLASS + code, define };
}
