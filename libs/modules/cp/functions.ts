import { createReadStream } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, dirname, join, posix } from "node:path";
import {
  type ArgumentsOf,
  action,
  defineFunction,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  integer,
  listOf,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { hashFile } from "../../fingerprint/index.ts";
import { absolutePath, probe, readBounded, writeHostFile } from "../../host/files/index.ts";
import {
  environmentOf,
  fetchSource,
  latestDownload,
  parseLocation,
  servedLocation,
} from "../../host/sources/index.ts";
import { dict } from "../../python/index.ts";
import { renderIfAsked, templateParams } from "../common/templates.ts";

const { saltenv, template, pillarenv, pillar } = templateParams;
const makedirs = withDefault(flag, false);
// It only ever changed how the bytes travel, so any level gives the same file.
const gzip = optional(integer);

/** Gives the path written, or `false` when its folder is missing. A folder as `dest` receives the file. */
async function deliver(
  content: () => string | AsyncIterable<Uint8Array>,
  { path, dest, makedirs }: { path: string; dest: string; makedirs: boolean },
): Promise<string | false> {
  const intoFolder = dest.endsWith("/") || (await probe(dest))?.isDirectory();
  const target = intoFolder ? join(dest, basename(parseLocation(path, "base").path)) : dest;
  if (makedirs) await mkdir(dirname(target), { recursive: true });
  else if (!(await probe(dirname(target)))?.isDirectory()) return false;
  await writeHostFile(target, content());
  return target;
}

/** With `template`, it is the two names that are rendered, not the content. */
async function renderNames(
  named: { path: string; dest: string } & ArgumentsOf<typeof templateParams>,
  context: ExecutionContext,
) {
  const render = (name: "path" | "dest") => renderIfAsked(named[name], name, named, context);
  return { path: await render("path"), dest: await render("dest") };
}

function listServed(named: { saltenv: string | undefined; prefix?: string }, context: ExecutionContext) {
  return context.files
    .list(environmentOf(named.saltenv, context), "")
    .then(({ files, directories, links = [] }) => {
      const prefix = named.prefix?.replace(/^\/+|\/+$/g, "") ?? "";
      const under = (paths: string[]) => paths.filter((path) => path.startsWith(prefix));
      return {
        files: under(files),
        directories: under(directories),
        links: new Map(links.filter(([path]) => path.startsWith(prefix))),
      };
    });
}

const listingParams = { saltenv, prefix: withDefault(text, "") };

export const functions: ExecutionModule = {
  get_file: action(
    "Copies a salt:// file to this minion. Returns its path; '' when there is no such file; False when dest's folder is missing.",
    { path: text, dest: absolutePath, saltenv, makedirs, template, gzip, pillarenv, pillar },
    async (named, context) => {
      const names = await renderNames(named, context);
      const copy = await fetchSource(names.path, named, context);
      return copy ? deliver(() => createReadStream(copy), { ...named, ...names }) : "";
    },
  ),
  get_dir: action(
    "Copies a salt:// folder into dest, and returns the paths made.",
    { path: text, dest: absolutePath, saltenv, template, gzip, pillarenv, pillar },
    async (named, context) => {
      const { path, dest } = await renderNames(named, context);
      const folder = servedLocation(path, named.saltenv, context);
      const { files, directories } = await context.files.list(folder.saltenv, folder.path);
      const targetOf = (served: string) =>
        join(dest, posix.relative(posix.dirname(`/${folder.path}`), `/${served}`));
      const made: string[] = [];
      for (const file of files) {
        context.signal.throwIfAborted();
        const copy = await context.files.locate(folder.saltenv, file);
        if (!copy) continue;
        await mkdir(dirname(targetOf(file)), { recursive: true });
        await writeHostFile(targetOf(file), createReadStream(copy.localPath));
        made.push(targetOf(file));
      }
      const occupied = new Set([...files, ...directories].map((served) => posix.dirname(served)));
      for (const empty of directories.filter((directory) => !occupied.has(directory))) {
        await mkdir(targetOf(empty), { recursive: true });
        made.push(targetOf(empty));
      }
      return made.sort();
    },
  ),
  get_template: defineFunction({
    doc: "Renders a Jinja file into dest, and returns that path. Other keywords are the template's variables.",
    mode: "isolated",
    needs: ["masterSettings"],
    params: { path: text, dest: absolutePath, template, saltenv, makedirs, pillarenv, pillar },
    varkwargs: "kwargs",
    async run(named, context, { kwargs }) {
      const copy = await fetchSource(named.path, named, context);
      if (!copy) return "";
      const source = (await readBounded(copy)).toString();
      const { path } = parseLocation(named.path, "base");
      const rendered = await renderIfAsked(source, path, { ...named, template: "jinja" }, context, kwargs);
      return (await deliver(() => rendered, named)) || "";
    },
  }),
  get_url: defineFunction({
    doc: "Fetches a salt:// or web URL to dest, or into the cache, and returns the path. With dest=None, returns the text.",
    mode: "isolated",
    params: {
      path: text,
      dest: { ...optional(text), fallback: { value: "", shown: "" } },
      saltenv,
      makedirs,
      source_hash: optional(text),
    },
    async run({ dest, ...named }, context) {
      const copy = await fetchSource(named.path, named, context);
      if (!copy) return false;
      if (dest === undefined) return (await readBounded(copy)).toString();
      return dest === "" ? copy : deliver(() => createReadStream(copy), { ...named, dest });
    },
  }),
  get_file_str: action(
    "Returns the text of a file, or False.",
    { path: text, saltenv },
    async (named, context) => {
      const copy = await fetchSource(named.path, named, context);
      return copy ? (await readBounded(copy)).toString() : false;
    },
  ),
  cache_file: action(
    "Returns the path of a current copy of a file on this minion, or False. Don't change that copy.",
    {
      path: text,
      saltenv,
      source_hash: optional(text),
      verify_ssl: withDefault(flag, true),
      use_etag: withDefault(flag, false),
    },
    async (named, context) => (await fetchSource(named.path, named, context)) ?? false,
  ),
  cache_files: action(
    "Does cache_file for each of a list.",
    { paths: listOf(text), saltenv },
    async (named, context) => {
      const copies: (string | false)[] = [];
      for (const path of named.paths.flatMap((paths) => paths.split(","))) {
        copies.push((await fetchSource(path, named, context)) ?? false);
      }
      return copies;
    },
  ),
  cache_dir: action(
    "Does cache_file for each file under a salt:// folder.",
    { path: text, saltenv },
    async (named, context) => {
      const folder = servedLocation(named.path, named.saltenv, context);
      const copies: string[] = [];
      for (const file of (await context.files.list(folder.saltenv, folder.path)).files) {
        context.signal.throwIfAborted();
        const copy = await context.files.locate(folder.saltenv, file);
        if (copy) copies.push(copy.localPath);
      }
      return copies;
    },
  ),
  is_cached: action(
    "Returns the path of the copy that a web URL last gave, or ''. A salt:// file's copy is first made current.",
    { path: text, saltenv },
    async (named, context) => {
      const location = parseLocation(named.path, "base");
      return (
        (location.kind === "web"
          ? latestDownload(location.url, context)
          : await fetchSource(named.path, named, context)) ?? ""
      );
    },
  ),
  hash_file: action(
    "Returns the SHA-256 of a file, or '' when there is none.",
    { path: text, saltenv },
    async (named, context) => {
      const copy = await fetchSource(named.path, named, context);
      return copy ? dict({ hsum: await hashFile(copy, "sha256", context.signal), hash_type: "sha256" }) : "";
    },
  ),
  list_master: query(
    "Returns the files under salt://.",
    listingParams,
    async (named, context) => (await listServed(named, context)).files,
  ),
  list_master_dirs: query(
    "Returns the folders under salt://.",
    listingParams,
    async (named, context) => (await listServed(named, context)).directories,
  ),
  list_master_symlinks: query(
    "Returns the symbolic links under salt://, each with its target.",
    listingParams,
    async (named, context) => (await listServed(named, context)).links,
  ),
  list_states: query(
    "Returns the names of the SLS files under salt://.",
    { saltenv },
    async (named, context) => {
      const paths = (await listServed(named, context)).files.filter((path) => path.endsWith(".sls"));
      return [
        ...new Set(paths.map((path) => path.replace(/(\/init)?\.sls$/, "").replaceAll("/", "."))),
      ].sort();
    },
  ),
  envs: query("Returns the environments of the file roots.", {}, (_named, context) =>
    context.files.environments(),
  ),
};
