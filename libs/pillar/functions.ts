import { type PillarFunction, Registry } from "../execution/index.ts";
import { modules } from "../modules/index.ts";

/** What `salt[...]` offers to pillar templates, by full name. */
export type PillarFunctions = ReadonlyMap<string, PillarFunction>;

let loading: Promise<PillarFunctions> | undefined;

/** They are loaded beforehand, because compiling is synchronous. */
export function loadPillarFunctions(): Promise<PillarFunctions> {
  loading ??= new Registry(modules).listPillarFunctions();
  return loading;
}
