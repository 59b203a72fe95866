import { type Dict, dict } from "../../../libs/python/index.ts";
import type { Action } from "../../../libs/reactor/messages.ts";
import { saltStamp } from "../../../libs/runners/runs.ts";
import type { Answer, AnswerContext } from "./runner.ts";

/** Takes an edit of the config in first, so that what these two show is in force. */
async function reactorsInForce({ config, reactor, state }: AnswerContext) {
  config.current();
  await reactor.configure();
  return state.reactions;
}

export const listReactors: Answer<"reactor.list"> = async (_, context) => {
  const { reactors } = await reactorsInForce(context);
  const files = new Map<string, string[]>();
  for (const { pattern, file } of reactors) files.set(pattern, [...(files.get(pattern) ?? []), file]);
  return { value: Array.from(files, (entry) => new Map([entry])) };
};

export const testReactors: Answer<"reactor.test"> = async ({ tag, data = dict(), minion }, context) => {
  const files = (await reactorsInForce(context)).filesFor(tag);
  const sent = minion === undefined ? data : dict({ id: minion, tag, data });
  const events = [{ tag, data: new Map([["_stamp", saltStamp(context.now())], ...sent]) }];
  const value: Dict = new Map();
  let failed = false;
  for (const file of files) {
    const [rendered] = await context.reactor.render({ file, events, opts: context.config.lastGood.opts });
    const { actions = [], problems = [] } = rendered ?? {};
    value.set(file, [...problems.map((error) => dict({ error })), ...actions.map(describe)]);
    failed ||= problems.length > 0;
  }
  const warnings = files.length > 0 ? [] : ["No reactor matches that tag. See reactor.list."];
  return { value, failed, warnings };
};

function describe({ name, kind, call, job, note }: Action): Dict {
  return dict({
    id: name,
    fun: `${kind}.${call.fun}`,
    tgt: job?.target.expr,
    tgt_type: job?.target.type,
    arg: call.args,
    kwarg: call.kwargs,
    note,
  });
}
