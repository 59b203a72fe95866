import type { StateContext, StateFunction } from "../../execution/index.ts";
import { Packages, refuseForeignSettings, type Tool } from "../../host/packages/index.ts";

/** The states of one run share what is known of the packages, and whether their lists were refreshed. */
export function packagesOf(context: StateContext): Packages {
  return new Packages(context, context.runCache);
}

/** One tree may serve hosts of several kinds, so a state passes over another tool's arguments, with a warning. */
export function ignoringForeign(state: StateFunction, foreignTo: (tool: Tool) => string[]): StateFunction {
  return {
    ...state,
    async apply(kwargs, context) {
      const { tool } = packagesOf(context).manager;
      const foreign = foreignTo(tool).filter((name) => kwargs.has(name));
      if (context.opts.get("state_strict_arguments") === true)
        refuseForeignSettings(tool, Object.fromEntries(kwargs), foreign);
      const outcome = await state.apply(
        new Map([...kwargs].filter(([name]) => !foreign.includes(String(name)))),
        context,
      );
      const warnings = foreign.map((name) => `${tool} has no use for '${name}', so it was ignored.`);
      return warnings.length > 0
        ? { ...outcome, warnings: [...(outcome.warnings ?? []), ...warnings] }
        : outcome;
    },
  };
}
