import {
  action,
  type CommandResult,
  type ExecutionContext,
  type ExecutionModule,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  canonicalName,
  install,
  installParams,
  Pip,
  packageList,
  placeParams,
  withRequirements,
} from "../../host/pip/index.ts";
import { commandReport } from "../../host/programs/index.ts";
import { environmentOf } from "../../host/sources/index.ts";
import { outputLines } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";

const { requirements, log, proxy, timeout, use_vt } = installParams;
const selection = {
  pkgs: withDefault(packageList, []),
  requirements,
  ...placeParams,
  saltenv: optional(text),
};

function report(result: CommandResult, context: ExecutionContext): Dict {
  if (result.retcode !== 0) context.setRetcode(1);
  return commandReport(result);
}

export const functions: ExecutionModule = {
  install: action(
    "Installs Python packages, and returns pip's output.",
    { ...selection, ...installParams },
    async (named, context) => {
      const saltenv = environmentOf(named.saltenv, context);
      return report(await install(new Pip(context, named), { ...named, saltenv }), context);
    },
  ),
  uninstall: action(
    "Removes Python packages, and returns pip's output.",
    { ...selection, log, proxy, timeout, use_vt },
    async (named, context) => {
      const pip = new Pip(context, named);
      const saltenv = environmentOf(named.saltenv, context);
      const remove = (files: string[]) =>
        pip.attempt(["uninstall", "--yes", ...files, "--", ...named.pkgs], { log: named.log });
      return report(await withRequirements(pip, { ...named, saltenv }, [], remove), context);
    },
  ),
  freeze: action(
    "Lists the installed packages as lines of a requirements file.",
    { ...placeParams, use_vt },
    async (named, context) => outputLines(await new Pip(context, named).run("freeze", "--all")),
  ),
  list: action(
    "Returns each installed package's version, or of those whose names begin with a prefix.",
    { prefix: withDefault(text, ""), ...placeParams },
    async (named, context) => {
      const found = [...(await new Pip(context, named).list())].filter(([key]) =>
        key.startsWith(canonicalName(named.prefix)),
      );
      return new Map(found.map(([, { name, version }]) => [name, version]));
    },
  ),
  is_installed: action(
    "Returns whether a package is installed.",
    { pkgname: text, ...placeParams },
    async (named, context) => (await new Pip(context, named).list()).has(canonicalName(named.pkgname)),
  ),
  version: action(
    "Returns pip's own version.",
    placeParams,
    async (named, context) => /^pip (\S+)/.exec(await new Pip(context, named).run("--version"))?.[1] ?? null,
  ),
  list_upgrades: action(
    "Returns the newest version of each outdated package.",
    placeParams,
    async (named, context) => {
      const outdated = await new Pip(context, named).list({ outdated: true });
      return new Map(
        [...outdated.values()].map(({ name, latest_version }) => [name, latest_version ?? null]),
      );
    },
  ),
  upgrade_available: action(
    "Returns whether a package is outdated.",
    { pkg: text, ...placeParams },
    async (named, context) =>
      (await new Pip(context, named).list({ outdated: true })).has(canonicalName(named.pkg)),
  ),
  upgrade: action(
    "Upgrades every outdated package, and returns the old and new versions.",
    { ...placeParams, use_vt },
    async (named, context) => {
      const pip = new Pip(context, named);
      const outdated = await pip.list({ outdated: true });
      if (outdated.size > 0) await pip.run("install", "--upgrade", "--", ...outdated.keys());
      const changes: Dict = new Map();
      for (const [key, { name, version }] of await pip.list()) {
        const old = outdated.get(key)?.version ?? version;
        if (old !== version) changes.set(name, dict({ old, new: version }));
      }
      return dict({ changes, result: true, comment: "" });
    },
  ),
};
