import { Registry } from "../../../libs/execution/index.ts";
import { modules } from "../../../libs/modules/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { findSiteModules } from "./site-modules.ts";

/** All that a minion with this configuration can run: Brine's modules, and the site's own. */
export function registryOf(opts: Dict): Registry {
  return new Registry(modules, () => findSiteModules(opts));
}
