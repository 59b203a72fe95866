import { type Dict, dict } from "../../python/index.ts";
import type { Packages } from "./packages.ts";

export interface HoldResult {
  readonly name: string;
  readonly changes: Dict;
  readonly result: boolean | null;
  readonly comment: string;
}

/** Holds packages at their installed version, or releases them. */
export async function setHolds(
  packages: Packages,
  names: readonly string[],
  { hold, test = false }: { hold: boolean; test?: boolean },
): Promise<HoldResult[]> {
  const held = await packages.manager.held();
  const { installed } = await packages.inventory();
  const goal = hold ? "to be held" : "not to be held";
  const results: HoldResult[] = [];
  for (const name of names) {
    const report = (result: boolean | null, phrase: string, changes = dict()) =>
      results.push({ name, changes, result, comment: `Package ${name} ${phrase}.` });
    if (held.includes(name) === hold) report(true, `is already set ${goal}`);
    else if (test) report(null, `is set ${goal}`);
    else if (hold && !installed.has(name)) report(false, "is not installed, so it can't be held");
    else {
      await packages.manager.setHeld(name, hold);
      const free = packages.manager.tool === "apt" ? "install" : "";
      const changes = dict({ old: hold ? free : "hold", new: hold ? "hold" : free });
      report(true, hold ? "is now being held" : "is no longer being held", changes);
    }
  }
  return results;
}
