import { join, posix, resolve } from "node:path";
import {
  type ArgumentsOf,
  type CommandResult,
  commaList,
  ExecutionError,
  INVALID,
  listOf,
  NotThereError,
  number,
  oneOf,
  optional,
  parameter,
  text,
} from "../../execution/index.ts";
import { isDict, pythonStr } from "../../python/index.ts";
import { probe, readBounded } from "../files/index.ts";
import {
  emptyByDefault,
  hideLogins,
  longOptions,
  offByDefault,
  optionalText,
  succeeded,
  withPrivateFiles,
} from "../programs/index.ts";
import { servedLocation } from "../sources/index.ts";
import { outputLines } from "../system/index.ts";
import type { Installed, Pip } from "./pip.ts";
import { canonicalName, parseRequirement } from "./requirement.ts";

const list = emptyByDefault(commaList(text));

/** `- django: '>= 4'` is `django >= 4`. */
const requirement = parameter("a package, path or URL", (value) => {
  const line =
    isDict(value) && value.size === 1 ? [...value].flat().map(pythonStr).join(" ") : text.convert(value);
  // Salt lets a semicolon stand for the comma between two bounds.
  return line === INVALID || /[\r\n]/.test(line.trim())
    ? INVALID
    : line.trim().replace(/;(?=\s*[<>=!~])/g, ",");
});

/** In one text, a comma parts packages, unless it is among extras or another bound follows it. */
export const packageList = parameter("a package, or a list of such", (value) =>
  listOf(requirement).convert(typeof value === "string" ? value.split(/,(?!\s*[<>=!~]|[^[]*\])/) : value),
);

const optionWords = parameter("a word, or an option with its value", (value) => {
  const words = isDict(value) ? [...value].flat() : [value];
  return listOf(text).convert(words);
});

/** What `pip.install` takes, beside the packages and the place. */
export const installParams = {
  requirements: list,
  editable: list,
  find_links: list,
  index_url: optionalText,
  extra_index_url: optionalText,
  no_index: offByDefault,
  proxy: optionalText,
  timeout: optional(number),
  trusted_host: list,
  cert: optionalText,
  log: optionalText,
  target: optionalText,
  source: optionalText,
  upgrade: offByDefault,
  force_reinstall: offByDefault,
  ignore_installed: offByDefault,
  exists_action: optional(oneOf("s", "i", "w", "b")),
  no_deps: offByDefault,
  no_binary: list,
  pre_releases: offByDefault,
  no_cache_dir: offByDefault,
  cache_dir: optionalText,
  download_cache: optionalText,
  install_options: list,
  global_options: list,
  extra_args: emptyByDefault(listOf(optionWords)),
  /** In Salt it only copies pip's output to the log. */
  use_vt: offByDefault,
};

/** Salt's arguments for options that pip has dropped, and those that it hands to `cmd.run_all`. */
export const LACKING_ARGUMENTS = Object.fromEntries(
  `use_wheel no_use_wheel mirrors build download no_install no_download allow_all_external allow_external
   allow_unverified process_dependency_links clean_env prepend_path group stdin success_retcodes`
    .split(/\s+/)
    .map((name) => [name, null]),
);

export type InstallRequest = ArgumentsOf<typeof installParams> & {
  readonly pkgs: readonly string[];
  readonly saltenv: string;
};

function optionsOf(request: InstallRequest): string[] {
  const { editable, log, cert, target, timeout, upgrade } = request;
  const options = longOptions({
    ...{ editable, log, cert, target, timeout, upgrade },
    src: request.source,
    pre: request.pre_releases,
    "find-links": request.find_links.filter((link) => !hasLogin(link)),
    "no-index": request.no_index,
    "trusted-host": request.trusted_host,
    "force-reinstall": request.force_reinstall,
    "ignore-installed": request.ignore_installed,
    "exists-action": request.exists_action,
    "no-deps": request.no_deps,
    "no-binary": request.no_binary,
    "no-cache-dir": request.no_cache_dir,
    "cache-dir": request.download_cache ?? request.cache_dir,
    "install-option": request.install_options,
    "global-option": request.global_options,
  });
  return [...options, ...request.extra_args.flat()];
}

const hasLogin = (line: string) => hideLogins(line) !== line;

/** Copies a served file of requirements, and those that it includes, into `files`. Gives its path there. */
async function gather(
  pip: Pip,
  saltenv: string,
  path: string,
  files: Map<string, string | Uint8Array>,
): Promise<string> {
  const name = posix.join("served", posix.resolve("/", saltenv), posix.resolve("/", path));
  if (files.has(name)) return name;
  const served = await pip.context.files.locate(saltenv, path);
  if (!served) throw new ExecutionError(`pip requirements file 'salt://${path}' not found`);
  const content = await readBounded(served.localPath);
  files.set(name, content);
  for (const [, included = ""] of String(content).matchAll(
    /^\s*(?:--requirement|--constraint|-r|-c)[\s=]*(\S+)/gm,
  ))
    if (!/^\/|:\/\//.test(included))
      await gather(pip, saltenv, posix.join(posix.dirname(path), included), files);
  return name;
}

/** Lends `work` the options that name files of requirements. `lines` make one more such file. */
export async function withRequirements<T>(
  pip: Pip,
  { requirements, saltenv }: Pick<InstallRequest, "requirements" | "saltenv">,
  lines: readonly string[],
  work: (options: string[]) => Promise<T>,
): Promise<T> {
  const files = new Map<string, string | Uint8Array>(
    lines.length > 0 ? [["private.txt", lines.join("\n")]] : [],
  );
  const copied = [...files.keys()];
  const others: string[] = [];
  for (const source of requirements) {
    if (source.startsWith("salt://")) {
      const served = servedLocation(source, saltenv, pip.context);
      copied.push(await gather(pip, served.saltenv, served.path, files));
    } else if (source.startsWith("/") && !(await probe(source))) {
      throw new NotThereError(`pip requirements file '${source}' not found`);
    } else others.push(source);
  }
  return withPrivateFiles(files, pip.place.user, (folder) =>
    work(longOptions({ requirement: [...others, ...copied.map((name) => join(folder, name))] })),
  );
}

/** A URL with a login reaches pip in a private file or its environment, never on its command line. */
export function install(pip: Pip, request: InstallRequest, ...further: string[]): Promise<CommandResult> {
  const { pkgs, editable, index_url, extra_index_url, proxy } = request;
  const find_links = request.find_links.filter(hasLogin).join(" ");
  // A package written as `-e URL` is a line of a requirements file too.
  const isLine = (line: string) => hasLogin(line) || line.startsWith("-");
  const lines = [...pkgs.filter(isLine), ...editable.map((entry) => `-e ${entry}`).filter(hasLogin)];
  const options = optionsOf({ ...request, editable: editable.filter((entry) => !hasLogin(entry)) });
  const words = pkgs.filter((line) => !isLine(line));
  return withRequirements(pip, request, lines, (files) =>
    pip.attempt(["install", ...options, ...files, ...further, ...words], {
      index_url,
      extra_index_url,
      proxy,
      find_links,
    }),
  );
}

/** The request, less what the list of packages shows to be met. Gives `undefined` when nothing is left. */
export function unmet(request: InstallRequest, installed: Installed, cwd = "/"): InstallRequest | undefined {
  const isForced = request.upgrade || request.force_reinstall || request.ignore_installed;
  const isMet = (line: string) => {
    const { name = "", isMetBy } = parseRequirement(line);
    const found = installed.get(canonicalName(name));
    return found !== undefined && isMetBy?.(found.version) === true;
  };
  const projects = [...installed.values()].map((found) => found.editable_project_location);
  const pkgs = request.pkgs.filter((line) => isForced || !isMet(line));
  const editable = request.editable.filter((entry) => isForced || !projects.includes(resolve(cwd, entry)));
  return pkgs.length + editable.length + request.requirements.length > 0
    ? { ...request, pkgs, editable }
    : undefined;
}

/** For test mode. Where pip is too old to tell (22.2), or would have to build a folder, the answer is yes. */
export async function wouldInstall(pip: Pip, request: InstallRequest): Promise<boolean> {
  const needsNoPip = (line: string) => {
    const { name, isMetBy } = parseRequirement(line);
    return name === undefined || (isMetBy !== undefined && !request.upgrade);
  };
  if (request.editable.length > 0 || request.force_reinstall || request.pkgs.some(needsNoPip)) return true;
  const dry = {
    ...request,
    log: undefined,
    target: undefined,
    no_index: request.no_index || !request.upgrade,
  };
  const { retcode, stdout } = await install(pip, dry, "--dry-run");
  return retcode !== 0 || /^Would install/m.test(stdout);
}

/** Installs, and gives the canonical names of what changed, which may have kept its version. */
export async function installAndCompare(pip: Pip, request: InstallRequest, before: Installed) {
  // pip installs an editable package anew each time, and only `freeze` shows whether its commit moved.
  const hasCheckouts = [...before.values()].some((found) => found.editable_project_location);
  const commits = async () => (hasCheckouts ? outputLines(await pip.run("freeze")) : []);
  const oldCommits = await commits();
  const { stdout } = succeeded("pip", await install(pip, request));
  const moved = (await commits()).filter((line) => !oldCommits.includes(line));
  const movedNames = moved.map((line) => canonicalName(parseRequirement(line).name ?? ""));
  const [, listed = ""] = /^Successfully installed (.*)/m.exec(stdout) ?? [];
  const reported = listed.split(" ").map((word) => canonicalName(word.replace(/-[^-]*$/, "")));
  const after = await pip.list({ path: request.target });
  const touched = [...after].flatMap(([key, { version, editable_project_location: project }]) => {
    const old = before.get(key);
    const isSame = old?.version === version && old.editable_project_location === project;
    return isSame && !(project ? movedNames : reported).includes(key) ? [] : key;
  });
  return { after, touched };
}

/** All that a request names, fit for a result. */
export function describeRequest({ pkgs, editable, requirements }: InstallRequest): string[] {
  return [...pkgs, ...editable, ...requirements].map(hideLogins);
}
