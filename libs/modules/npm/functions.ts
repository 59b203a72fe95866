import {
  action,
  type ExecutionModule,
  environment,
  flag,
  integer,
  listOf,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { longOptions, offByDefault, optionalText } from "../../host/programs/index.ts";
import { Npm } from "./npm.ts";

const [pkg, dir, runas, env] = [optionalText, optionalText, optionalText, optional(environment)];

export const functions: ExecutionModule = {
  install: action(
    "Installs npm packages in a folder or globally, or else a folder's dependencies, and returns npm's report.",
    {
      pkg,
      pkgs: withDefault(listOf(text), []),
      dir,
      runas,
      registry: optionalText,
      env,
      dry_run: offByDefault,
      /** npm's messages are shown only when it fails. */
      silent: optional(flag),
    },
    (named, context) => new Npm(context, named).install(named.pkg ? [named.pkg] : named.pkgs, named.dry_run),
  ),
  uninstall: action("Removes an npm package.", { pkg: text, dir, runas, env }, async (named, context) => {
    await new Npm(context, named).run(["uninstall"], [named.pkg]);
    return true;
  }),
  list: action(
    "Returns the npm packages of a folder, or the global ones.",
    { pkg, dir, runas, env, depth: optional(integer) },
    (named, context) => new Npm(context, named).list(named.pkg, named.depth),
  ),
  cache_path: action("Returns the folder of npm's cache.", { runas, env }, async (named, context) =>
    (await new Npm(context, named).run(["config", "get"], ["cache"])).trim(),
  ),
  cache_clean: action(
    "Empties npm's cache, which npm allows with force=True, or removes one key from it.",
    { path: optionalText, runas, env, force: offByDefault },
    async ({ path, force, ...place }, context) => {
      await new Npm(context, place).run(["cache", "clean", ...longOptions({ force })], path ? [path] : []);
      return true;
    },
  ),
};
