import { action, type ExecutionModule, flag, query, withDefault } from "../../execution/index.ts";
import { dict } from "../../python/index.ts";
import {
  availableModules,
  canonical,
  loadedModules,
  loadedNames,
  loadModule,
  moduleName,
  persistedNames,
  removeModule,
} from "./modules.ts";

const off = withDefault(flag, false);

export const functions: ExecutionModule = {
  available: action("Lists the modules of the running kernel, loadable or built in.", {}, availableModules),
  check_available: action(
    "Tells whether the running kernel has a module.",
    { mod: moduleName },
    async ({ mod }) => (await availableModules()).includes(canonical(mod)),
  ),
  lsmod: query("Describes each loaded module.", {}, async (_, context) =>
    (await loadedModules(context)).map((module) => dict(module)),
  ),
  mod_list: query(
    "Lists the loaded modules or, with only_persist, those that kmod has listed for loading at boot.",
    { only_persist: off },
    ({ only_persist }, context) => (only_persist ? persistedNames() : loadedNames(context)),
  ),
  is_loaded: query("Tells whether a module is loaded.", { mod: moduleName }, async ({ mod }, context) =>
    (await loadedNames(context)).includes(canonical(mod)),
  ),
  load: action(
    "Loads a module, with persist at each boot too, and lists the modules that this affected.",
    { mod: moduleName, persist: off },
    ({ mod, persist }, context) => loadModule(mod, persist, context),
  ),
  remove: action(
    "Unloads a module, with persist also from the list for boot, and lists the modules that this affected.",
    { mod: moduleName, persist: off, comment: withDefault(flag, true) },
    (named, context) => removeModule(named.mod, named, context),
  ),
};
