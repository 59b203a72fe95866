import type { Dict, Value } from "../../python/index.ts";
import type { Contribution } from "../environment.ts";
import type { MinionRenderer } from "../renderer.ts";

/** One of Brine's own `ext_pillar` sources. It gives what to merge, in order, or throws. */
export type Source = (
  args: readonly Value[],
  kwargs: Dict,
  renderer: MinionRenderer,
) => Promise<{ data: Value; contributions?: readonly Contribution[] }[]>;
