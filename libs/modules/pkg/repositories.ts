import {
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  optional,
  query,
  text,
} from "../../execution/index.ts";
import { singleLine } from "../../host/files/index.ts";
import { Packages, refuseForeignSettings } from "../../host/packages/index.ts";
import { environmentOf } from "../../host/sources/index.ts";
import { type Dict, dict, type Value } from "../../python/index.ts";
import { describeAptRepositories } from "../common/repositories/apt.ts";
import { formatEntry } from "../common/repositories/apt-line.ts";
import {
  carryOut,
  fetchLists,
  foreignRepositoryParams,
  planRemoval,
  planRepository,
  removalParams,
  repositoryFolder,
  repositoryParams,
} from "../common/repositories/index.ts";
import { ppaOf } from "../common/repositories/ppa.ts";
import { describeRpmRepositories } from "../common/repositories/rpm.ts";

/** Salt gives zypper's switches as booleans, and dnf's as written. */
async function rpmRepositories(packages: Packages): Promise<Map<string, Dict>> {
  const found = await describeRpmRepositories(repositoryFolder(packages));
  if (packages.manager.tool !== "zypper") return found;
  const typed = ([key, value]: [string, string]): [string, Value] => [
    key,
    /^[01]$/.test(value) && key !== "priority" ? value === "1" : value,
  ];
  return new Map(
    Array.from(found, ([alias, options]) => [alias, new Map(Array.from(options, typed)).set("alias", alias)]),
  );
}

async function describe(name: string, context: ExecutionContext): Promise<Dict> {
  const packages = new Packages(context);
  if (packages.manager.tool !== "apt") return (await rpmRepositories(packages)).get(name) ?? dict();
  const ppa = ppaOf({ name }, context);
  const found = await describeAptRepositories(ppa ? formatEntry(ppa.entry) : name);
  return found.find((entry) => entry.get("enabled")) ?? found[0] ?? dict();
}

const planning = (context: ExecutionContext, saltenv?: string) => ({
  ...context,
  saltenv: environmentOf(saltenv, context),
  test: false,
});

export const repositoryFunctions: ExecutionModule = {
  list_repos: query(
    "Describe the repositories: apt's entries by their address, and the others by their id.",
    {},
    async (_, context) => {
      const packages = new Packages(context);
      if (packages.manager.tool !== "apt") return rpmRepositories(packages);
      const entries = await describeAptRepositories();
      const addresses = new Set(entries.map((entry) => entry.get("uri") ?? ""));
      return new Map(
        Array.from(addresses, (uri) => [uri, entries.filter((entry) => entry.get("uri") === uri)]),
      );
    },
  ),
  get_repo: query(
    "Describe one repository, given by its apt line or its id.",
    { repo: singleLine },
    ({ repo }, context) => describe(repo, context),
  ),
  mod_repo: action(
    "Add or change a repository, with the arguments of pkgrepo.managed, and describe it.",
    { repo: singleLine, saltenv: optional(text), name: optional(singleLine), ...repositoryParams },
    async ({ repo, name: title, ...named }, context) => {
      const packages = new Packages(context);
      const { tool } = packages.manager;
      refuseForeignSettings(tool, named, foreignRepositoryParams(tool));
      // Unlike the state, it leaves alone what the call doesn't name.
      const old = await describe(repo, context);
      const wasOff = /^(0|false|no|off)$/i.test(String(old.get("enabled")));
      const request = {
        ...named,
        name: repo,
        humanname: named.humanname ?? title ?? old.get("name")?.toString(),
        disabled: named.disabled ?? (named.enabled === undefined ? wasOff : undefined),
      };
      const plan = await planRepository(request, packages, planning(context, named.saltenv));
      if (plan.changes.size > 0) {
        await carryOut(plan, packages);
        await fetchLists(request, packages);
      }
      return dict({ [repo]: await describe(repo, context) });
    },
  ),
  del_repo: action("Remove a repository.", { repo: singleLine, ...removalParams }, async (named, context) => {
    const packages = new Packages(context);
    const plan = await planRemoval({ ...named, name: named.repo }, packages, planning(context));
    if (plan.changes.size === 0)
      throw new ExecutionError(`Repo ${named.repo} doesn't exist. pkg.list_repos lists those that do.`);
    await carryOut(plan, packages);
    return `Repo '${named.repo}' has been removed from ${[...plan.files.keys()].join(", ")}.`;
  }),
};
