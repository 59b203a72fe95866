import { lstatSync, type Stats, statSync } from "node:fs";
import { basename } from "node:path";
import {
  type ArgumentsOf,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  INVALID,
  InvalidArgumentsError,
  integer,
  optional,
  type Parameter,
  parameter,
  text,
} from "../../../execution/index.ts";
import { hashFile } from "../../../fingerprint/index.ts";
import { anyPath, namesIn, removePath } from "../../../host/files/index.ts";
import { onDisk, shellSplit } from "../../../host/system/index.ts";
import { globMatches, pythonStr, type Value } from "../../../python/index.ts";
import { expandGlob } from "../../common/glob.ts";
import { compileRegex } from "../../common/regex.ts";
import { readLines } from "./content.ts";
import { fileTypeOf } from "./inspection.ts";
import { gidOf, groupNameOf, uidOf, userNameOf } from "./ownership.ts";

const MAX_RESULTS = 1_000_000;
const TYPE_LETTERS: Record<string, string> = {
  block: "b",
  char: "c",
  dir: "d",
  file: "f",
  link: "l",
  pipe: "p",
  socket: "s",
};
const UNIT_SECONDS: Record<string, number> = { w: 604_800, d: 86_400, h: 3600, m: 60, s: 1 };

interface Found {
  readonly path: string;
  /** Of what a link points at, when that exists. */
  readonly stats: Stats;
  /** A link has its own type and its target's. */
  readonly types: string[];
}

type Test = (found: Found) => boolean | Promise<boolean>;

function parsed<T>(expects: string, parse: (given: string) => T | undefined): Parameter<T | undefined> {
  return optional(
    parameter(expects, (value) => {
      const given = text.convert(value);
      return (given === INVALID ? undefined : parse(given)) ?? INVALID;
    }),
  );
}

const words = (given: string) => given.split(/[\s,]+/).filter(Boolean);

const types = parsed<Test>("letters of a, b, c, d, f, l, p and s", (given) =>
  /^[abcdflps, ]+$/.test(given)
    ? (found) => given.includes("a") || found.types.some((type) => given.includes(type))
    : undefined,
);

const size = parsed<Test>("a size such as +10m or -512", (given) => {
  const [, sign, digits, unit = "b"] = /^([+-]?)(\d+)([bkmgt])?$/.exec(given.toLowerCase()) ?? [];
  if (digits === undefined) return undefined;
  const scale = 1024 ** "bkmgt".indexOf(unit);
  const bytes = Number(digits) * scale;
  const [least, most] =
    sign === "+" ? [bytes, Infinity] : sign === "-" ? [0, bytes] : [bytes, bytes + scale - 1];
  return ({ stats }) => stats.size >= least && stats.size <= most;
});

const mtime = parsed<Test>("an age such as 30, +1w3d or -6h", (given) => {
  if (!/^[+-]?(\d+[wdhms] *)*\d+[wdhms]?$/i.test(given)) return undefined;
  const parts = Array.from(given.toLowerCase().matchAll(/(\d+)([wdhms])?/g));
  const seconds = parts.reduce(
    (sum, [, count, unit = "d"]) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 0),
    0,
  );
  const cutoffMs = Date.now() - seconds * 1000;
  return ({ stats }) => (given.startsWith("-") ? stats.mtimeMs >= cutoffMs : stats.mtimeMs <= cutoffMs);
});

const FIELDS: Record<string, (found: Found) => Value | Promise<Value>> = {
  path: ({ path }) => path,
  name: ({ path }) => basename(path),
  size: ({ stats }) => stats.size,
  type: ({ types }) => types[0] ?? "?",
  mode: ({ stats }) => stats.mode & 0o777,
  mtime: ({ stats }) => Math.floor(stats.mtimeMs / 1000),
  user: ({ stats }) => userNameOf(stats.uid),
  group: ({ stats }) => groupNameOf(stats.gid),
  md5: ({ path, stats }) => (stats.isFile() ? hashFile(onDisk(path), "md5") : ""),
};

const params = {
  path: anyPath,
  name: optional(text),
  iname: optional(text),
  regex: optional(text),
  iregex: optional(text),
  type: types,
  owner: optional(text),
  group: optional(text),
  size,
  mtime,
  grep: optional(text),
  mindepth: optional(integer),
  maxdepth: optional(integer),
  print: parsed(`some of ${Object.keys(FIELDS).join(", ")}`, (given) =>
    words(given).every((field) => Object.hasOwn(FIELDS, field)) ? words(given) : undefined,
  ),
  delete: types,
  exec: optional(text),
};

type Options = ArgumentsOf<typeof params>;

async function idsOf(names: string, lookUp: typeof uidOf): Promise<number[]> {
  return Promise.all(
    words(names).map(async (name) => {
      const id = await lookUp(/^\d+$/.test(name) ? Number(name) : name);
      if (id === undefined) throw new ExecutionError(`There is no user or group '${name}'.`);
      return id;
    }),
  );
}

/** The cheap tests come first. */
async function testsFor(options: Options): Promise<Test[]> {
  const { name, iname, regex, iregex, owner, group, grep } = options;
  const tests = [options.type, options.size, options.mtime].filter((test) => test !== undefined);
  if (name !== undefined) tests.push(({ path }) => globMatches(name, basename(path)));
  if (iname !== undefined)
    tests.push(({ path }) => globMatches(iname.toLowerCase(), basename(path).toLowerCase()));
  for (const [at, pattern] of [regex, iregex].entries()) {
    const compiled = pattern === undefined ? undefined : compileRegex(pattern, { ignoreCase: at === 1 });
    if (compiled) tests.push(({ path }) => compiled.exec(basename(path))?.index === 0);
  }
  const [uids, gids] = [owner && (await idsOf(owner, uidOf)), group && (await idsOf(group, gidOf))];
  if (uids) tests.push(({ stats }) => uids.includes(stats.uid));
  if (gids) tests.push(({ stats }) => gids.includes(stats.gid));
  const sought = grep === undefined ? undefined : compileRegex(grep);
  if (sought)
    tests.push(
      async ({ path, stats }) => stats.isFile() && (await readLines(path)).some((line) => sought.test(line)),
    );
  return tests;
}

function quietly<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Follows no link but the starting point, and passes over what can't be read. */
function* walk(path: string, depth: number, options: Options): Generator<Found> {
  const own = quietly(() => lstatSync(onDisk(path)));
  if (!own) return;
  const stats = (own.isSymbolicLink() && quietly(() => statSync(onDisk(path)))) || own;
  const letters = [stats, own].map((each) => TYPE_LETTERS[fileTypeOf(each)] ?? "?");
  if (depth >= (options.mindepth ?? 0)) yield { path, stats, types: letters };
  if (depth >= (options.maxdepth ?? Infinity) || !(depth === 0 ? stats : own).isDirectory()) return;
  for (const name of quietly(() => namesIn(path)) ?? [])
    yield* walk(`${path.replace(/\/$/, "")}/${name}`, depth + 1, options);
}

async function act(found: Found, options: Options, context: ExecutionContext): Promise<Value[]> {
  const results: Value[] = [];
  const fields = options.print ?? (options.delete || options.exec ? [] : ["path"]);
  const printed = await Promise.all(fields.map((field) => FIELDS[field]?.(found) ?? null));
  if (printed.length > 0) results.push(printed.length === 1 ? (printed[0] ?? null) : printed);
  if (options.exec) {
    // The path goes in after splitting, so that no file name can add arguments.
    const argv = shellSplit(options.exec).map((word) => word.split("{}").join(found.path));
    const { stdout, retcode } = await context.run({ argv, mergeStderr: true, cwd: process.cwd() });
    if (retcode !== 0) context.setRetcode(retcode);
    results.push(`${argv.join(" ")}:\n${stdout}\n`);
  }
  if (await options.delete?.(found)) {
    removePath(found.path);
    results.push(found.path);
  }
  return results;
}

async function passesAll(tests: Test[], found: Found): Promise<boolean> {
  for (const test of tests) if (!(await test(found))) return false;
  return true;
}

export const find = defineFunction({
  doc:
    "Finds files under a path or glob. size and mtime take + for more and - for less. " +
    "print chooses the fields to return; delete takes the types to remove; exec runs a command, with {} for the path.",
  mode: "isolated",
  params,
  varargs: "args",
  async run(named, context, { args }) {
    const options = { ...named };
    for (const word of args) {
      if (word === "delete") options.delete ??= (found) => found.types.includes("f");
      else if (word === "print") options.print ??= ["path"];
      else
        throw new InvalidArgumentsError(
          `'${pythonStr(word)}' is not print or delete; give criteria as name=value`,
        );
    }
    const tests = await testsFor(options);
    const results: Value[] = [];
    for (const start of await expandGlob(options.path)) {
      for (const found of walk(start, 0, options)) {
        context.signal.throwIfAborted();
        if (await passesAll(tests, found)) results.push(...(await act(found, options, context)));
        if (results.length > MAX_RESULTS)
          throw new ExecutionError(`Stopped at the limit of ${MAX_RESULTS} files. Narrow the search.`);
      }
    }
    return results.sort(compareResults);
  },
});

function compareResults(left: Value, right: Value): number {
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.reduce<number>((order, item, at) => order || compareResults(item, right[at] ?? null), 0);
  }
  if (typeof left === "number" && typeof right === "number") return left - right;
  return left === right ? 0 : pythonStr(left) < pythonStr(right) ? -1 : 1;
}
