import { which } from "../host/system/index.ts";
import type { Dict } from "../python/index.ts";
import { LOADED_MODULES, UNCERTAIN_MODULES } from "./salt-function-names.ts";

/** For each function, what Salt may need to load it: one entry for each of the modules that offer it. */
let conditions: Map<string, (string | undefined)[]> | undefined;

function conditionsOf(name: string): (string | undefined)[] | undefined {
  if (!conditions) {
    conditions = new Map();
    for (const row of LOADED_MODULES.trim().split(/\n(?! )/)) {
      const [head = "", ...functions] = row.split(/\s+/);
      const [module, needs] = head.split(":");
      for (const full of functions.map((fun) => `${module}.${fun}`))
        conditions.set(full, [...(conditions.get(full) ?? []), ...(needs?.split(",") ?? [undefined])]);
    }
  }
  return conditions.get(name);
}

/**
 * Whether Salt has the function on such a host, or `undefined` when the name says nothing. A template that
 * asks must get Salt's answer: with another, it would take the other branch and nobody would know.
 */
export function existsInSalt(name: string, grains: Dict, hasProgram = isInstalled): boolean | undefined {
  return conditionsOf(name)?.some(
    (need) =>
      need === undefined || (/^[A-Z]/.test(need) ? grains.get("os_family") === need : hasProgram(need)),
  );
}

function isInstalled(program: string): boolean {
  return which(program) !== undefined;
}

/** Whether Salt has the function's module on some hosts, by rules that Brine can't follow. */
export function mayExistInSalt(name: string): boolean {
  return UNCERTAIN_MODULES.split(/\s+/).includes(name.replace(/\..*/, ""));
}
