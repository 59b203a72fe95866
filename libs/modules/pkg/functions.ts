import {
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  InvalidArgumentsError,
  integer,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  Packages,
  readTargets,
  repoParams,
  type Selection,
  setHolds,
  sourceList,
  type Transaction,
  targetList,
  transactionParams,
} from "../../host/packages/index.ts";
import { type Dict, dict, pythonRepr } from "../../python/index.ts";
import { pkgQueries } from "./queries.ts";
import { repositoryFunctions } from "./repositories.ts";

const off = withDefault(flag, false);
const naming = { name: optional(text), pkgs: optional(targetList) };
const cache_valid_time = optional(integer);

function changesOf({ changes, error }: Transaction, doing: string): Dict {
  if (error === undefined) return changes;
  const partial = changes.size > 0 ? `\n\nChanged before the failure: ${pythonRepr(changes)}` : "";
  throw new ExecutionError(`Problem encountered ${doing}. Additional info follows:\n\n${error}${partial}`);
}

async function localCopy(source: string, saltenv: string, context: ExecutionContext): Promise<string> {
  if (source.startsWith("/")) return source;
  const path = await context.call("cp.cache_file", [source], dict({ saltenv }));
  if (typeof path === "string" && path) return path;
  throw new ExecutionError("A package file in 'sources' was not found. Give an absolute path or a URL.");
}

function removal(purge: boolean, doc: string) {
  return action(doc, { ...naming, version: optional(text) }, async (named, context) => {
    const packages = new Packages(context);
    const present = await packages.removable(packages.normalize(readTargets(named)), purge, {});
    return changesOf(await packages.remove(present, purge), "removing package(s)");
  });
}

function holding(hold: boolean, doc: string) {
  return action(doc, { ...naming, sources: optional(sourceList) }, async (named, context) => {
    const packages = new Packages(context);
    const targets = packages.normalize(readTargets({ ...named, pkgs: named.pkgs ?? named.sources }));
    const results = await setHolds(
      packages,
      targets.map(({ name }) => name),
      { hold },
    );
    if (results.some(({ result }) => !result)) context.setRetcode(1);
    return new Map(results.map((result) => [result.name, dict({ ...result })]));
  });
}

export const functions: ExecutionModule = {
  ...pkgQueries,
  ...repositoryFunctions,
  install: action(
    "Install packages, by name or from files, and give the old and new version of all that changed.",
    {
      name: naming.name,
      refresh: off,
      ...transactionParams,
      pkgs: naming.pkgs,
      sources: optional(sourceList),
      version: optional(text),
      reinstall: off,
      downloadonly: off,
      only_upgrade: off,
      ignore_epoch: optional(flag),
      update_holds: optional(flag),
      cache_valid_time,
      saltenv: withDefault(text, "base"),
    },
    async (named, context) => {
      if (named.pkgs && named.sources)
        throw new InvalidArgumentsError("Only one of pkgs or sources can be specified.");
      const packages = new Packages(context);
      const targets = named.sources ? [] : packages.normalize(readTargets(named));
      if (named.refresh) await packages.refreshOnce(named);
      const selections: Selection[] = await packages.select(targets, named);
      for (const { source } of named.sources ?? []) {
        selections.push(await packages.manager.inspect(await localCopy(source, named.saltenv, context)));
      }
      return changesOf(await packages.install(selections, named), "installing package(s)");
    },
  ),
  remove: removal(false, "Remove packages."),
  purge: removal(true, "Remove packages and, with apt, their configuration files."),
  upgrade: action(
    "Upgrade all packages, or those that name or pkgs gives.",
    {
      refresh: withDefault(flag, true),
      dist_upgrade: off,
      ...naming,
      ...transactionParams,
      downloadonly: off,
      download_only: off,
      allow_downgrades: off,
      cache_valid_time,
    },
    async (named, context) => {
      const packages = new Packages(context);
      const names = named.name || named.pkgs ? readTargets(named).map(({ name }) => name) : [];
      if (named.refresh) await packages.refreshOnce(named);
      const settings = { ...named, downloadonly: named.downloadonly || named.download_only };
      return changesOf(
        await packages.transact(() => packages.manager.upgrade(names, settings)),
        "upgrading packages",
      );
    },
  ),
  refresh_db: action(
    "Fetch the repositories' lists of packages, unless they are younger than cache_valid_time seconds.",
    { cache_valid_time, failhard: off, ...repoParams },
    (named, context) => new Packages(context).manager.refresh(named),
  ),
  autoremove: action(
    "Remove packages that were installed as dependencies and that nothing needs now.",
    { list_only: off, purge: off },
    async ({ list_only, purge }, context) => {
      const packages = new Packages(context);
      if (list_only) return (await packages.manager.unneeded()).sort();
      return changesOf(
        await packages.transact(() => packages.manager.autoremove(purge)),
        "removing package(s)",
      );
    },
  ),
  hold: holding(true, "Keep packages at their installed version."),
  unhold: holding(false, "Undo pkg.hold."),
};
