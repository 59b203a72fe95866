import {
  type ArgumentsOf,
  action,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  flag,
  integer,
  listOf,
  optional,
  type ParameterList,
  query,
  type RunMode,
  text,
  withDefault,
} from "../../execution/index.ts";
import { Apt, checkPackageName, Packages, repoParams, withoutEpoch } from "../../host/packages/index.ts";
import { type Dict, dict, globMatches, pythonStr, type Value } from "../../python/index.ts";

const off = withDefault(flag, false);
const refreshParams = {
  refresh: withDefault(flag, true),
  cache_valid_time: optional(integer),
  ...repoParams,
};

/** Defines a function of any number of names. */
function ofNames<P extends ParameterList>(
  mode: RunMode,
  doc: string,
  params: P,
  run: (names: string[], named: ArgumentsOf<P>, packages: Packages) => Promise<Value>,
) {
  return defineFunction({
    doc,
    mode,
    params,
    varargs: "names",
    run: (named, context, { args }) => run(args.map(pythonStr), named, new Packages(context)),
  });
}

/** One name gets its bare answer, and none gets `""`. */
function unwrap(answers: Dict): Value {
  return answers.size > 1 ? answers : ([...answers.values()][0] ?? "");
}

function shown(versions: string[] | undefined, asList: boolean): Value {
  return asList ? (versions ?? []) : (versions?.join(",") ?? "");
}

function aptOf({ manager }: Packages, fun: string): Apt {
  if (manager instanceof Apt) return manager;
  throw new ExecutionError(
    `pkg.${fun} exists only for apt. With ${manager.tool}, use pkg.info_installed or pkg.list_holds.`,
  );
}

async function filesByPackage(names: string[], packages: Packages) {
  const { installed } = await packages.inventory();
  const files = new Map<string, string[]>();
  const errors: string[] = [];
  for (const name of names.length > 0 ? names : installed.keys()) {
    if (installed.has(packages.manager.normalize(name))) files.set(name, await packages.manager.files(name));
    else errors.push(`package ${name} is not installed`);
  }
  return { files, errors };
}

const latestVersion = ofNames(
  "supervised",
  "Give the newest version on offer of each package, or '' when it is installed already.",
  { ...refreshParams, show_installed: off },
  async (given, named, packages) => {
    const names = given.map((name) => packages.manager.normalize(checkPackageName(name)));
    if (named.refresh && names.length > 0) await packages.refreshOnce(named);
    const offers = named.show_installed ? await packages.manager.offers(names, named) : undefined;
    const newer = offers ? undefined : await packages.newer(names, named);
    const latest = (name = "") => offers?.get(name)?.candidate ?? newer?.get(name) ?? "";
    return unwrap(new Map(given.map((name, at) => [name, latest(names[at])])));
  },
);

export const pkgQueries: ExecutionModule = {
  list_pkgs: query(
    "Give the version of each installed package; with removed=True, of those that left configuration behind.",
    { versions_as_list: off, removed: off },
    async (named, context) => {
      const inventory = await new Packages(context).inventory();
      const versions = named.removed ? inventory.removed : inventory.installed;
      return new Map(
        [...versions.keys()].sort().map((name) => [name, shown(versions.get(name), named.versions_as_list)]),
      );
    },
  ),
  version: ofNames(
    "quick",
    "Give the installed version of each package, or ''. A name may be a glob.",
    { versions_as_list: off },
    async (names, named, packages) => {
      const { installed } = await packages.inventory();
      const expand = (name: string) =>
        name.includes("*") ? [...installed.keys()].filter((known) => globMatches(name, known)) : [name];
      const versionOf = (name: string) =>
        shown(installed.get(packages.manager.normalize(name)), named.versions_as_list);
      const answers: Dict = new Map(names.flatMap(expand).map((name) => [name, versionOf(name)]));
      return names.length === 0 || names.some((name) => name.includes("*")) ? answers : unwrap(answers);
    },
  ),
  latest_version: latestVersion,
  available_version: latestVersion,
  upgrade_available: action(
    "Tell whether a newer version of a package is on offer.",
    { name: text, ...refreshParams },
    async (named, context) => {
      const packages = new Packages(context);
      const name = checkPackageName(named.name);
      if (named.refresh) await packages.refreshOnce(named);
      return (await packages.newer([name], named)).size > 0;
    },
  ),
  list_upgrades: action(
    "Give the version that an upgrade would bring each package to.",
    { ...refreshParams, dist_upgrade: withDefault(flag, true) },
    async (named, context) => {
      const packages = new Packages(context);
      if (named.refresh) await packages.refreshOnce(named);
      return packages.manager.upgrades(named);
    },
  ),
  list_repo_pkgs: ofNames(
    "supervised",
    "List the versions on offer of each package, newest first.",
    repoParams,
    async (names, named, { manager }) => {
      const offers = await manager.offers(names.length > 0 ? names.map(checkPackageName) : ["*"], named);
      return new Map(
        Array.from(offers, ([name, { versions }]) => [name, versions.toSorted(manager.compare).reverse()]),
      );
    },
  ),
  list_holds: action("List the held packages.", {}, (_, context) => new Packages(context).manager.held()),
  show: ofNames(
    "supervised",
    "Give apt's record of each version of packages. filter names the fields to keep.",
    { refresh: off, filter: optional(listOf(text)) },
    async (names, named, packages) => {
      const apt = aptOf(packages, "show");
      if (named.refresh) await packages.refreshOnce({});
      const fields = named.filter
        ?.join()
        .toLowerCase()
        .split(/\s*,\s*/);
      const found = new Map<string, Dict>();
      for (const record of await apt.records(names.map(checkPackageName))) {
        const [name = "", version = ""] = [record.get("Package"), record.get("Version")];
        const kept = [...record].filter(
          ([key]) => !/^(Package|Version)$/.test(key) && (fields?.includes(key.toLowerCase()) ?? true),
        );
        found.set(name, (found.get(name) ?? dict()).set(version, new Map(kept)));
      }
      return found;
    },
  ),
  get_selections: query(
    "List dpkg's packages by their selection, such as install or hold.",
    { pattern: withDefault(text, "*"), state: optional(text) },
    async ({ pattern, state }, context) => {
      const selections = await aptOf(new Packages(context), "get_selections").selections(pattern);
      return state ? dict({ [state]: selections.get(state) ?? [] }) : selections;
    },
  ),
  version_cmp: query(
    "Compare two versions as this host's package tool does: -1, 0 or 1.",
    { pkg1: text, pkg2: text, ignore_epoch: off },
    ({ pkg1, pkg2, ignore_epoch }, context) => {
      const { compare } = new Packages(context).manager;
      return ignore_epoch ? compare(withoutEpoch(pkg1), withoutEpoch(pkg2)) : compare(pkg1, pkg2);
    },
  ),
  normalize_name: query(
    "Drop this host's own architecture from a name.",
    { name: text },
    ({ name }, context) => new Packages(context).manager.normalize(name),
  ),
  owner: ofNames(
    "quick",
    "Name the package that owns each path, or ''.",
    {},
    async (paths, _, { manager }) => {
      const owners: Dict = new Map();
      for (const path of paths) owners.set(path, await manager.owner(path));
      return unwrap(owners);
    },
  ),
  file_list: ofNames("supervised", "List the files of packages.", {}, async (names, _, packages) => {
    const { files, errors } = await filesByPackage(names, packages);
    return dict({ errors, files: [...new Set([...files.values()].flat())].sort() });
  }),
  file_dict: ofNames("supervised", "List files by package.", {}, async (names, _, packages) => {
    const { files, errors } = await filesByPackage(names, packages);
    return dict({ errors, packages: files });
  }),
  info_installed: ofNames(
    "quick",
    "Describe installed packages. attr names the fields to keep, separated by commas.",
    { failhard: withDefault(flag, true), attr: optional(text) },
    async (names, { failhard, attr }, { manager }) => {
      const found = await manager.info(names.map(checkPackageName));
      const missing = names.filter((name) => !name.includes("*") && !found.has(manager.normalize(name)));
      if (failhard && missing.length > 0) {
        throw new ExecutionError(`Error getting packages information: not installed: ${missing.join(", ")}`);
      }
      const isKept = ([key]: [Value, Value]) => attr?.split(",").includes(pythonStr(key)) ?? true;
      return new Map(Array.from(found, ([name, fields]) => [name, new Map([...fields].filter(isKept))]));
    },
  ),
};
