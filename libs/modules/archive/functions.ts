import { mkdirSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import {
  action,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  INVALID,
  integer,
  listOf,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath, entryAt } from "../../host/files/index.ts";
import { fetchSource, parseLocation, redactUrl } from "../../host/sources/index.ts";
import { outputLines, shellSplit, toolFailure } from "../../host/system/index.ts";
import { expandGlob } from "../common/glob.ts";
import { guessFormat, programOptions } from "./options.ts";
import { kindOf, literalName, withUnpacked } from "./unpack.ts";

const paths = parameter("a list of paths, or paths with commas between them", (value) =>
  typeof value === "string"
    ? value.split(",").map((path) => path.trim())
    : value === null
      ? INVALID
      : listOf(text).convert(value),
);
const runas = { ...optional(text), inheritsFromState: true };
const cwd = optional(absolutePath);

async function linesFrom(
  argv: string[],
  where: { cwd?: string; runas?: string },
  context: ExecutionContext,
): Promise<string[]> {
  const result = await context.run({
    argv,
    cwd: where.cwd,
    runas: where.runas,
    env: { LC_ALL: "C.UTF-8", TAR_OPTIONS: "" },
  });
  if (result.retcode !== 0) throw toolFailure(argv[0] ?? "", result);
  return outputLines(result.stdout + result.stderr);
}

/** A glob that matches nothing stays, for the program to complain of. */
async function expanded(sources: string[] = [], folder = "/"): Promise<string[]> {
  const found = sources.map(async (source) => {
    const prefix = isAbsolute(source) ? "" : join(folder, "/");
    const matches = (await expandGlob(prefix + source)).map((path) => path.slice(prefix.length));
    return (matches.length > 0 ? matches : [source]).map((path) => path.replace(/^-/, "./-"));
  });
  return (await Promise.all(found)).flat();
}

const zip = action(
  "Adds files and folders to a zip file. Sources are absolute, or else relative to cwd.",
  { zip_file: absolutePath, sources: paths, cwd, runas },
  async (named, context) =>
    linesFrom(["zip", "-r", named.zip_file, ...(await expanded(named.sources, named.cwd))], named, context),
);

const unzip = defineFunction({
  doc: "Unpacks a zip file into dest, and returns its members. A broken one changes nothing.",
  mode: "isolated",
  params: {
    zip_file: absolutePath,
    dest: absolutePath,
    excludes: optional(paths),
    options: optional(text),
    password: optional(text),
  },
  run({ zip_file, dest, options, ...rest }, context) {
    const recipe = { ...rest, format: "zip", options: programOptions("zip", options) } as const;
    mkdirSync(dest, { recursive: true });
    return withUnpacked(zip_file, recipe, dest, context, async ({ members, install }) => {
      for (const [member, kind] of members) {
        const present = entryAt(join(dest, member));
        if (present && (kindOf(present) === "directory") !== (kind === "directory"))
          throw new ExecutionError(
            `${join(dest, member)} is in the way of a ${kind}, so nothing was extracted.`,
          );
      }
      await install(dest);
      return members.map(([member, kind]) => (kind === "directory" ? `${member}/` : member));
    });
  },
});

export const functions: ExecutionModule = {
  tar: action(
    "Runs tar with options that end in f, such as czf, and returns its lines. dest is the folder to unpack into.",
    { options: text, tarfile: text, sources: optional(paths), dest: optional(absolutePath), cwd, runas },
    async (named, context) => {
      const words = [...shellSplit(named.options), named.tarfile, ...(named.dest ? ["-C", named.dest] : [])];
      return linesFrom(["tar", ...words, ...(await expanded(named.sources, named.cwd))], named, context);
    },
  ),
  gzip: action(
    "Compresses a file with gzip.",
    { sourcefile: absolutePath, runas, options: withDefault(text, "") },
    (named, context) => linesFrom(["gzip", ...shellSplit(named.options), named.sourcefile], named, context),
  ),
  gunzip: action(
    "Decompresses a file with gunzip.",
    { gzipfile: absolutePath, runas, options: withDefault(text, "") },
    (named, context) => linesFrom(["gunzip", ...shellSplit(named.options), named.gzipfile], named, context),
  ),
  zip,
  cmd_zip: zip,
  unzip,
  cmd_unzip: unzip,
  list: defineFunction({
    doc: "Returns the members of a tar or zip archive, which is a path or a URL.",
    mode: "isolated",
    params: {
      name: text,
      archive_format: optional(oneOf("tar", "zip")),
      strip_components: withDefault(integer, 0),
      saltenv: optional(text),
      source_hash: optional(text),
      use_etag: withDefault(flag, false),
    },
    async run(named, context) {
      const format = named.archive_format ?? guessFormat(parseLocation(named.name, "base").path);
      const copy = await fetchSource(named.name, named, context);
      if (!copy) throw new ExecutionError(`${redactUrl(named.name)} was not found.`);
      const names = await linesFrom(
        format === "tar" ? ["tar", "-tf", copy, "--warning=none"] : ["unzip", "-Z1", literalName(copy)],
        {},
        context,
      );
      return names
        .map((name) => name.split("/").slice(named.strip_components).join("/"))
        .filter(Boolean)
        .sort();
    },
  }),
};
