import { randomInt } from "node:crypto";
import {
  anyValue,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  InvalidArgumentsError,
  integer,
  number,
  oneOf,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { VERSION } from "../../protocol/version.ts";
import {
  type Dict,
  dict,
  float,
  hexDigest,
  int,
  pythonRepr,
  typeName,
  type Value,
} from "../../python/index.ts";
import { providerFunctions } from "./providers.ts";

const MAX_FIBONACCI_INDEX = 1_000_000;

function echoArguments(doc: string, show: (args: Value[], kwargs: Dict) => Value) {
  return defineFunction({
    doc,
    mode: "quick",
    params: {},
    varargs: "args",
    varkwargs: "kwargs",
    run: (_named, _context, { args, kwargs }) => show(args, kwargs),
  });
}

/** A real process, so that the job has a pid and ends on a signal like any other. */
async function sleep(seconds: number, context: ExecutionContext): Promise<boolean> {
  if (!(seconds >= 0)) throw new InvalidArgumentsError("the time to sleep can't be negative");
  const { retcode } = await context.run({ argv: ["sleep", seconds.toFixed(3)] });
  context.setRetcode(retcode);
  return retcode === 0;
}

const versions = () =>
  dict({
    "Brine Version": dict({ Brine: VERSION }),
    "System Versions": dict({ node: process.versions.node, system: process.platform, machine: process.arch }),
  });

const arg = echoArguments("Returns the arguments as they arrived.", (args, kwargs) => dict({ args, kwargs }));

const randomHash = defineFunction({
  doc: "Returns the hash of a random number below size.",
  mode: "quick",
  params: {
    size: withDefault(integer, 9999999999),
    hash_type: withDefault(oneOf("md5", "sha1", "sha224", "sha256", "sha384", "sha512"), "sha256"),
  },
  run: ({ size, hash_type }) => hexDigest(hash_type, String(randomInt(size + 1))),
});

export const functions: ExecutionModule = {
  ...providerFunctions,
  ping: query("Returns True, to show that the minion answers. It is not an ICMP ping.", {}, () => true),
  true: query("Returns True.", {}, () => true),
  false: query("Returns False.", {}, () => false),
  echo: query("Returns the text.", { text: anyValue }, (named) => named.text),
  outputter: query("Returns the data, to try an outputter on.", { data: anyValue }, ({ data }) => data),
  version: query("Returns Brine's version on the minion.", {}, () => VERSION),
  versions_information: query("Returns the versions of Brine and Node.", {}, versions),
  versions_report: query(
    "Returns the versions of Brine and Node as text.",
    {},
    () => `Brine: ${VERSION}\n Node: ${process.versions.node}`,
  ),
  get_opts: query("Returns the minion's configuration.", {}, (_named, { opts }) => opts),
  conf_test: query("Returns the setting test.foo.", {}, (_named, { opts }) => opts.get("test.foo") ?? ""),
  arg,
  arg_clean: arg,
  kwarg: defineFunction({
    doc: "Returns the keyword arguments.",
    mode: "quick",
    params: {},
    varkwargs: "kwargs",
    run: (_named, _context, { kwargs }) => kwargs,
  }),
  arg_type: echoArguments("Returns the type of each argument.", (args, kwargs) => {
    const typeOf = (value: Value) => `<class '${typeName(value)}'>`;
    return dict({
      args: args.map(typeOf),
      kwargs: new Map([...kwargs].map(([key, value]) => [key, typeOf(value)])),
    });
  }),
  arg_repr: echoArguments("Returns the arguments as Python would print them.", (args, kwargs) =>
    dict({
      args: `(${args.map(pythonRepr).join(", ")}${args.length === 1 ? "," : ""})`,
      kwargs: pythonRepr(kwargs),
    }),
  ),
  retcode: query(
    "Returns True, with this return code.",
    { code: withDefault(integer, 42) },
    ({ code }, context) => {
      context.setRetcode(code);
      return true;
    },
  ),
  exception: query(
    "Fails with an unexpected error.",
    { message: withDefault(text, "Test Exception") },
    ({ message }) => {
      throw new Error(message);
    },
  ),
  random_hash: randomHash,
  rand_str: randomHash,
  sleep: defineFunction({
    doc: "Sleeps for this many seconds, then returns True.",
    mode: "supervised",
    params: { length: number },
    run: ({ length }, context) => sleep(length, context),
  }),
  rand_sleep: defineFunction({
    doc: "Sleeps for a random time of up to max seconds, then returns True.",
    mode: "supervised",
    params: { max: withDefault(integer, 60) },
    run: ({ max }, context) => sleep(Math.floor(Math.random() * (max + 1)), context),
  }),
  fib: defineFunction({
    doc: "Returns that Fibonacci number, and the seconds it took to compute.",
    mode: "isolated",
    params: { num: integer },
    run({ num }) {
      if (num < 0 || num > MAX_FIBONACCI_INDEX)
        throw new ExecutionError(`num must be from 0 to ${MAX_FIBONACCI_INDEX}.`);
      const started = performance.now();
      let [current, next] = [0n, 1n];
      for (let step = 0; step < num; step++) [current, next] = [next, current + next];
      // Beyond 64 bits the wire has no integer.
      return [
        current < 2n ** 64n ? int(current) : String(current),
        float((performance.now() - started) / 1000),
      ];
    },
  }),
  cross_test: defineFunction({
    doc: "Calls another function with a list of arguments.",
    mode: "isolated",
    params: { func: text, args: withDefault(anyValue, []) },
    run: ({ func, args }, context) => context.call(func, [args ?? []].flat()),
  }),
  try: defineFunction({
    doc: "Calls another function, and returns None, or the error's text, when it fails.",
    mode: "isolated",
    params: { module: text, return_try_exception: withDefault(flag, false) },
    varkwargs: "kwargs",
    run: ({ module, return_try_exception }, context, { kwargs }) =>
      context.call(module, [], kwargs).catch((error: Error) => (return_try_exception ? error.message : null)),
  }),
};
