import { resolve } from "node:path";
import type { NotThereError } from "../../execution/index.ts";
import { dict } from "../../python/index.ts";
import type { Chunk } from "../compile/chunks.ts";
import type { Outcome } from "./outcome.ts";

/** Their states may make any file. */
const OPEN_ENDED = new Set(["cmd", "module", "pkg", "user"]);

/** In test mode, the outcome of a state that lacks what one of the `pending` states may bring. */
export function awaitPending(
  chunk: Chunk,
  error: NotThereError,
  pending: readonly Chunk[],
): Outcome | undefined {
  const path = resolve(error.path ?? chunk.name);
  const mayBring = ({ module, fun, name, args }: Chunk) => {
    const place = module === "git" ? args.get("target") : name;
    if (OPEN_ENDED.has(module)) return true;
    if (typeof place !== "string" || !place.startsWith("/") || fun === "absent") return false;
    return path === resolve(place) || (fun !== "directory" && path.startsWith(`${resolve(place)}/`));
  };
  const maker = pending.findLast(mayBring);
  if (!maker) return undefined;
  return {
    result: null,
    comment: `${error.message}\nThat may change once '${maker.id}' has been applied.`,
    changes: chunk.fun === "exists" ? undefined : dict({ awaits: maker.id }),
  };
}
