import { parseLocation } from "../../host/sources/index.ts";
import type { Step } from "../compile/plan.ts";
import type { Session } from "./session.ts";

/** Names the `salt://` files that the states will probably ask for. A wrong guess costs only the asking. */
export function expectSources({ tree, settings }: Session, steps: readonly Step[]): void {
  for (const { args, origin } of steps.map(({ chunk }) => chunk)) {
    const named = args.get("saltenv");
    const env = typeof named === "string" ? named : (origin.env ?? settings.saltenv ?? "base");
    for (const source of [args.get("source")].flat()) {
      const location =
        typeof source === "string" && source.startsWith("salt://") && parseLocation(source, env);
      if (location && location.kind === "served") tree.files.expect(location.saltenv, [location.path]);
    }
  }
  tree.files.lookAhead();
}
