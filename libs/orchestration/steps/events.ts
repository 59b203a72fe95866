import {
  defineState,
  listOf,
  number,
  oneOf,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { dict } from "../../python/index.ts";
import { stepIn } from "./context.ts";

const GAP = "The log no longer holds every event since the orchestration began.";

export const waitForEvent = defineState({
  doc: "Waits for an event whose tag matches the name, from each id of a list.",
  params: {
    name: text,
    id_list: listOf(text),
    event_id: withDefault(text, "id"),
    timeout: withDefault(number, 300),
    node: withDefault(oneOf("master"), "master"),
  },
  strict: true,
  async apply({ name, id_list, event_id, timeout }, context): Promise<StateResult> {
    if (context.test) return { result: null, comment: `Orchestration would wait for event '${name}'` };
    const step = stepIn(context);
    const began = performance.now();
    const wait = { tag: name, ids: id_list, idField: event_id, timeoutSeconds: timeout };
    const { seen, hasGap } = await step.conductor.waitForEvents(step.nextAction(), wait);
    const changes = seen.length > 0 ? dict({ minions_seen: seen }) : undefined;
    const heard = new Set(seen);
    const missing = id_list.filter((id) => !heard.has(id));
    const seconds = ((performance.now() - began) / 1000).toFixed(1);
    if (missing.length === 0)
      return { result: true, comment: `All events seen in ${seconds} seconds.`, changes };
    const comment = `Timeout value reached.\nNo event came from: ${missing.join(", ")}`;
    return { result: false, comment, changes, warnings: hasGap ? [GAP] : [] };
  },
});
