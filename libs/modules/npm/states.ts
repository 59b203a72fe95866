import { join } from "node:path";
import {
  environment,
  flag,
  listOf,
  NotThereError,
  optional,
  type StateModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath, statOf } from "../../host/files/index.ts";
import { hideLogins, offByDefault, optionalText } from "../../host/programs/index.ts";
import { dict, isDict, isTruthy } from "../../python/index.ts";
import { defineApplicationState, definePlannedState } from "../common/planned-state.ts";
import { Npm } from "./npm.ts";

const params = { name: text, dir: optionalText, user: optionalText };

const installed = definePlannedState({
  doc: "Makes sure that npm packages are installed, in a folder or globally.",
  params: {
    ...params,
    pkgs: withDefault(listOf(text), []),
    force_reinstall: offByDefault,
    registry: optionalText,
    env: optional(environment),
  },
  async plan(named, context) {
    const npm = new Npm(context, { ...named, runas: named.user });
    const wanted = named.pkgs.length > 0 ? named.pkgs : [named.name];
    const present = named.force_reinstall ? dict() : await npm.list();
    const satisfiers: (string | undefined)[] = [];
    for (const spec of wanted) satisfiers.push(await npm.satisfier(spec, present));
    const missing = wanted.filter((_, at) => !satisfiers[at]);
    if (missing.length === 0)
      return `Package(s) '${hideLogins(wanted.join(", "))}' satisfied by ${satisfiers.join(", ")}`;
    const shown = missing.map(hideLogins);
    return {
      due: `NPM package(s) '${shown.join(", ")}' are set to be installed`,
      done: `Package(s) '${shown.join(", ")}' successfully installed`,
      changes: dict({ old: [], new: shown }),
      unconfirmable: named.force_reinstall,
      // Those that are there go along, or npm would prune the ones that no package.json lists.
      run: () => npm.install(wanted),
    };
  },
});

const removed = definePlannedState({
  doc: "Makes sure that an npm package isn't installed, in a folder or globally.",
  params,
  async plan({ name, dir, user }, context) {
    const npm = new Npm(context, { dir, runas: user });
    if (!(await npm.satisfier(name, await npm.list()))) return `Package '${name}' is not installed`;
    return {
      due: `Package '${name}' is set to be removed`,
      done: `Package '${name}' was successfully removed`,
      changes: new Map([[name, "Removed"]]),
      run: () => npm.run(["uninstall"], [name.replace(/(?<=.)@.*/, "")]),
    };
  },
});

const bootstrap = defineApplicationState({
  doc: "Makes sure that a folder has the dependencies that its package.json lists.",
  params: { name: absolutePath, user: optionalText, silent: optional(flag) },
  async apply({ name, user }, context) {
    if (!statOf(join(name, "package.json"))) throw new NotThereError(`${name} has no package.json.`);
    const report = await new Npm(context, { dir: name, runas: user }).install([], context.test);
    if (isDict(report) && !["added", "removed", "changed"].some((key) => isTruthy(report.get(key))))
      return unchanged("Directory is already bootstrapped");
    const comment = context.test
      ? `${name} is set to be bootstrapped`
      : "Directory was successfully bootstrapped";
    return changed(context, comment, new Map([[name, "Bootstrapped"]]));
  },
});

export const states: StateModule = { installed, removed, bootstrap };
