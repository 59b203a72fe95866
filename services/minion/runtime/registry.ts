import { Registry } from "../../../libs/execution/index.ts";
import { modules } from "../../../libs/modules/index.ts";

/** Brine's own functions and states. A job's context has the site's too. */
export const builtins = new Registry(modules);
