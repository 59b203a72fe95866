import type { StateContext } from "../../execution/index.ts";
import { Packages } from "../../host/packages/index.ts";

/** The states of one run share what is known of the packages, and whether their lists were refreshed. */
export function packagesOf(context: StateContext): Packages {
  return new Packages(context, context.runCache);
}
