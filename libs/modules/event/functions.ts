import { randomUUID } from "node:crypto";
import {
  action,
  anyValue,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, dict, pythonStr, type Value } from "../../python/index.ts";
import { contents } from "./parameters.ts";

/** Gives whether there is a master to send it to. */
async function fire(
  context: ExecutionContext,
  tag: string,
  data: Value,
  preload: Dict | undefined,
): Promise<boolean> {
  if (preload?.size)
    throw new ExecutionError(
      "Brine lacks preload, since it could change the sender. Put those keys in data.",
    );
  if (context.fireEvent) await context.fireEvent({ id: randomUUID(), tag, data, job: context.jid });
  else context.log("warn", `There is no master, so nobody hears the event ${JSON.stringify(tag)}.`);
  return context.fireEvent !== undefined;
}

function selected(all: Dict, wanted: true | string[]): Dict {
  return wanted === true ? all : new Map([...all].filter(([key]) => wanted.includes(pythonStr(key))));
}

export const functions: ExecutionModule = {
  send: defineFunction({
    doc: "Sends an event to the master, with data and any further keywords. It is kept until the log has it.",
    mode: "supervised",
    params: { tag: text, ...contents, with_env_opts: withDefault(flag, false) },
    varkwargs: "kwargs",
    async run(
      { tag, data, preload, with_env, with_grains, with_pillar, with_env_opts },
      context,
      { kwargs },
    ) {
      const { opts } = context;
      const facts = dict({
        environ: with_env ? selected(dict(process.env), with_env) : undefined,
        grains: with_grains ? selected(context.grains(), with_grains) : undefined,
        pillar: with_pillar ? selected(await context.pillar(), with_pillar) : undefined,
        ...(with_env_opts && {
          saltenv: opts.get("saltenv") ?? "base",
          pillarenv: opts.get("pillarenv") ?? null,
        }),
      });
      await fire(context, tag, new Map([...facts, ...kwargs, ...(data ?? [])]), preload);
      return true;
    },
  }),
  fire_master: action(
    "Sends an event to the master, with any value as its data. Returns False if the minion has no master.",
    { data: anyValue, tag: text, preload: contents.preload },
    ({ data, tag, preload }, context) => fire(context, tag, data, preload),
  ),
};
