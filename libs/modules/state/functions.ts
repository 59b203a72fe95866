import {
  action,
  defineFunction,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  INVALID,
  mapping,
  optional,
  parameter,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath, readBounded } from "../../host/files/index.ts";
import { dict, type Value } from "../../python/index.ts";
import { exclusions, names } from "../common/state-selectors.ts";
import { define, loadEngine, running, showing, sources } from "./operation.ts";

const exclude = optional(exclusions);
const { test, ...afterExclude } = running;
const topping = { ...running, exclude, whitelist: optional(names) };

/** No names at all mean the highstate. */
function orHighstate(mods: string[] | undefined): string[] | undefined {
  return mods?.length ? mods : undefined;
}

async function switchRuns(context: ExecutionContext, targets: string[], off: boolean): Promise<Value> {
  const disabled = new Set(disabledRuns(context));
  const word = off ? "disabled" : "enabled";
  const lines = targets.map(
    (target) => `Info: ${target} state ${disabled.has(target) === off ? "already " : ""}${word}.`,
  );
  for (const target of targets) disabled[off ? "add" : "delete"](target);
  await context.call("grains.setval", ["state_runs_disabled", [...disabled]]);
  return dict({ res: true, msg: lines.join("\n") });
}

function disabledRuns(context: ExecutionContext): Value[] {
  const disabled = context.grains().get("state_runs_disabled");
  return Array.isArray(disabled) ? [...disabled] : [];
}

const operations = {
  apply: define({
    doc: "Applies the named SLS files, or the highstate when none is named.",
    params: { mods: optional(names), ...topping },
    applies: true,
    perform: (engine, session, named) =>
      engine.applyStates(session, { ...named, mods: orHighstate(named.mods) }),
  }),
  test: define({
    doc: "Says what state.apply would change, and changes nothing.",
    params: {
      mods: optional(names),
      ...topping,
      test: withDefault(
        // As in Salt, no value turns test mode off.
        parameter("True or False", (value) => flag.convert(value) !== INVALID || INVALID),
        true,
      ),
    },
    applies: true,
    perform: (engine, session, named) =>
      engine.applyStates(session, { ...named, mods: orHighstate(named.mods) }),
  }),
  sls: define({
    doc: "Applies the named SLS files.",
    params: { mods: names, test, exclude, ...afterExclude },
    applies: true,
    perform: (engine, session, named) => engine.applyStates(session, named),
  }),
  highstate: define({
    doc: "Applies what the top files give this minion.",
    params: topping,
    applies: true,
    perform: (engine, session, named) => engine.applyStates(session, named),
  }),
  top: define({
    doc: "Applies the highstate of another top file.",
    params: { topfn: text, ...topping },
    applies: true,
    perform: (engine, session, named) => engine.applyStates(session, named),
  }),
  sls_id: define({
    doc: "Applies one id of the named SLS files, with all that it requires.",
    params: { id_: text, mods: names, ...running },
    applies: true,
    perform: (engine, session, named) => engine.applyStates(session, named, named.id_),
  }),
  single: define({
    doc: "Calls one state function. Further keywords are its arguments.",
    params: { fun: text, name: text, ...running },
    varkwargs: "kwargs",
    applies: true,
    perform: (engine, session, { fun, name }, { kwargs }) => engine.applySingle(session, fun, name, kwargs),
  }),
  high: define({
    doc: "Applies states given as data, in the form of a rendered SLS file.",
    params: { data: mapping, ...running },
    applies: true,
    perform: (engine, session, { data }) => engine.applyData(session, data),
  }),
  template_str: define({
    doc: "Applies the text of an SLS file. It can't include others.",
    params: { tem: text, ...running },
    applies: true,
    perform: (engine, session, { tem }) => engine.applyText(session, tem, "<string>"),
  }),
  template: define({
    doc: "Applies an SLS file that lies on the minion. It can't include others.",
    params: { tem: absolutePath, ...running },
    applies: true,
    async perform(engine, session, { tem }) {
      const path = tem.endsWith(".sls") ? tem : `${tem}.sls`;
      return engine.applyText(session, (await readBounded(path)).toString(), path);
    },
  }),
  show_sls: define({
    doc: "Shows the named SLS files as rendered, with all that they include.",
    params: { mods: names, ...showing },
    perform: (engine, session, named) => engine.showHighData(session, named),
  }),
  show_highstate: define({
    doc: "Shows the highstate as rendered.",
    params: showing,
    perform: (engine, session) => engine.showHighData(session, {}),
  }),
  show_low_sls: define({
    doc: "Shows the compiled states of the named SLS files, by their order.",
    params: { mods: names, ...showing },
    perform: (engine, session, named) => engine.showChunks(session, named),
  }),
  show_lowstate: define({
    doc: "Shows the compiled states of the highstate, by their order.",
    params: showing,
    perform: (engine, session) => engine.showChunks(session, {}),
  }),
  show_states: define({
    doc: "Lists the SLS files that hold the states of the highstate.",
    params: showing,
    perform: (engine, session) => engine.showSlsNames(session),
  }),
  show_top: define({
    doc: "Shows which SLS names the top files give this minion, by environment.",
    params: showing,
    perform: (engine, session) => engine.showTop(session),
  }),
  sls_exists: define({
    doc: "Says whether the named SLS files exist and render.",
    params: { mods: names, ...showing },
    perform: (engine, session, named) => engine.statesExist(session, named),
  }),
  id_exists: define({
    doc: "Says whether the named SLS files declare all of these ids.",
    params: { ids: names, mods: names, ...showing },
    perform: (engine, session, named) => engine.statesExist(session, named, named.ids),
  }),
  check: define({
    doc: "Renders and compiles the highstate or the named SLS files, runs no state, and counts what Brine lacks.",
    params: { mods: optional(names), ...sources },
    async perform(engine, { tree, context }, { mods }) {
      const value = await engine.checkHighstate({
        ...tree.facts(),
        files: context.files,
        mods: orHighstate(mods),
        catalog: context.catalog,
        call: (name, args, kwargs) => context.call(name, args, kwargs),
      });
      return { value, retcode: 0 };
    },
  }),
};

export const functions: ExecutionModule = {
  ...Object.fromEntries(Object.entries(operations).map(([name, make]) => [name, make(name)])),
  running: defineFunction({
    doc: "Lists the state runs that are under way or queued.",
    mode: "isolated",
    params: {},
    run: async (_named, context) => (await loadEngine()).describeRuns(context),
  }),
  disable: action(
    "Refuses runs of these SLS names or state functions, or of 'highstate', until they are enabled.",
    { states: names },
    ({ states }, context) => switchRuns(context, states, true),
  ),
  enable: action("Undoes state.disable.", { states: names }, ({ states }, context) =>
    switchRuns(context, states, false),
  ),
  clear_cache: query("Returns an empty list: Brine keeps no compiled highstate.", {}, () => []),
  list_disabled: query("Lists what state.disable has switched off.", {}, (_named, context) =>
    disabledRuns(context),
  ),
};
