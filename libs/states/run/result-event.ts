import { randomUUID } from "node:crypto";
import type { ExecutionContext } from "../../execution/index.ts";
import { failureComment } from "../../execution/state-outcome.ts";
import { type Dict, dict, pythonStr } from "../../python/index.ts";
import type { Chunk } from "../compile/chunks.ts";

/** `fire_event`: sends a state's result to the master. What goes wrong is added to the result's warnings. */
export async function fireResult(context: ExecutionContext, chunk: Chunk, result: Dict): Promise<void> {
  const wish = chunk.args.get("fire_event") ?? true;
  // A name may be a script of several lines.
  const ending = (wish === true ? chunk.name : pythonStr(wish)).trim().replace(/\s*\p{Cc}\s*/gu, " ");
  const tag = `salt/state_result/${context.jid}/${context.id}/${ending}`;
  try {
    await context.fireEvent?.({ id: randomUUID(), tag, data: dict({ ret: result }), job: context.jid });
  } catch (error) {
    const earlier = [result.get("warnings") ?? []].flat();
    result.set("warnings", [...earlier, `fire_event sent nothing: ${failureComment(error)}`]);
  }
}
