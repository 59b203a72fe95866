import { type Dict, fromPlain, isDict, type Json, toPlain } from "../python/index.ts";
import { compilePillarHere } from "./compile-here.ts";
import type { PillarLog } from "./types.ts";

export { SlsError as PillarError } from "../sls/index.ts";
export type { Json, PillarLog };

export interface PillarInput {
  /** The minion's id. */
  readonly id: string;
  readonly grains?: object | null | undefined;
  /** Master keys, `pillar_roots` among them. */
  readonly config: object;
  /** Gets warnings about the tree, and what templates log. */
  readonly log?: PillarLog | undefined;
}

/**
 * Compiles one minion's pillar to plain JSON data. A fault in the tree rejects with a `PillarError`,
 * whose `file` is the SLS or top file.
 *
 * @example await compilePillar({ id: "web1", grains: {}, config: { pillar_roots: { base: ["/srv/pillar"] } } })
 */
export async function compilePillar(input: PillarInput): Promise<{ [key: string]: Json }> {
  if (typeof input?.id !== "string" || input.id === "") {
    throw new TypeError("compilePillar takes { id, grains, config }, where id is the minion's id.");
  }
  const grains = asDict("grains", input.grains ?? {});
  const config = asDict("config", input.config);
  if (!isDict(config.get("pillar_roots"))) {
    throw new TypeError('compilePillar needs config.pillar_roots, such as { base: ["/srv/pillar"] }.');
  }
  const pillar = await compilePillarHere({ id: input.id, grains, config, log: input.log });
  return toPlain(pillar) as { [key: string]: Json };
}

function asDict(name: string, given: unknown): Dict {
  const value = typeof given === "object" ? fromPlain(given) : null;
  if (isDict(value)) return value;
  throw new TypeError(`compilePillar needs ${name} to be an object.`);
}
