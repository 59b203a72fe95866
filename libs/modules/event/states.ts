import {
  type ArgumentsOf,
  defineState,
  flag,
  type StateContext,
  type StateModule,
  type StateResult,
  type Surplus,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { dict } from "../../python/index.ts";
import { contents } from "./parameters.ts";

const params = { name: text, ...contents, show_changed: withDefault(flag, true) };

async function fire(
  { name, show_changed, ...given }: ArgumentsOf<typeof params>,
  context: StateContext,
  { kwargs }: Surplus,
): Promise<StateResult> {
  if (!context.test) await context.call("event.send", [name], new Map([...dict(given), ...kwargs]));
  const changes = dict(show_changed ? { tag: name, data: given.data ?? null } : {});
  return changed(context, context.test ? "Event would have been fired" : "Event fired", changes);
}

const send = defineState({
  doc: "Sends an event to the master, with the name as its tag.",
  params,
  varkwargs: "kwargs",
  apply: fire,
});

export const states: StateModule = {
  send,
  fire_master: send,
  wait: defineState({
    doc: "Sends an event to the master when a watched state has changed.",
    params,
    varkwargs: "kwargs",
    apply: () => unchanged(""),
    react: fire,
  }),
};
