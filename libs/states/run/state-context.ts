import type { ExecutionContext, StateContext } from "../../execution/index.ts";
import type { Dict } from "../../python/index.ts";
import type { StateCall } from "./invoke.ts";
import type { Session } from "./session.ts";

/** What one call of a state function can reach. `runas` and `umask` become the defaults of its commands. */
export function createStateContext(
  session: Session,
  { chunk, globals }: StateCall,
  details: Pick<StateContext, "test" | "watchedChanges">,
): StateContext {
  const { context, tree } = session;
  const saltenv =
    globals.saltenv ?? globals.__env__ ?? chunk.origin.env ?? session.settings.saltenv ?? "base";
  const { runas, umask } = globals;
  const commandDefaults: Dict = new Map();
  if (runas !== undefined) commandDefaults.set("runas", runas);
  if (umask !== undefined) commandDefaults.set("umask", umask.toString(8));
  const own: Partial<ExecutionContext> & Omit<StateContext, keyof ExecutionContext> = {
    test: details.test,
    watchedChanges: details.watchedChanges,
    files: tree.files,
    saltenv,
    sls: chunk.origin.sls ?? "",
    stateId: chunk.id,
    runCache: session.runCache,
    renderTemplate: (source, path, variables, env = saltenv) =>
      tree.renderText(source, { path, env, sls: chunk.origin.sls ?? "" }, variables),
    requiredStates: () =>
      [...chunk.requisites.values()].flat().map(({ module, fun, name, args }) => ({
        module,
        fun,
        name,
        kwargs: new Map(args),
      })),
    run: (command) =>
      context.run({ ...command, runas: command.runas ?? runas, umask: command.umask ?? umask }),
    async call(fun, args, kwargs = new Map(), outcome = undefined) {
      if (commandDefaults.size === 0) return context.call(fun, args, kwargs, outcome);
      const params = (await context.catalog.findFunction(fun))?.params ?? {};
      const defaults = [...commandDefaults].filter(([key]) => params[String(key)]?.inheritsFromState);
      return context.call(fun, args, new Map([...defaults, ...kwargs]), outcome);
    },
  };
  // Several times faster than a spread with further properties.
  return Object.assign({}, context, own);
}
