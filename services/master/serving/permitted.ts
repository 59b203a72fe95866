import { namesFunction, rulesForRunner } from "../../../libs/access/index.ts";
import { type Route, route } from "../../../libs/bus/index.ts";
import { moduleOf, Registry, signatureOf } from "../../../libs/execution/index.ts";
import { listPermittedFunctions, listPermittedRunners } from "../../../libs/protocol/index.ts";
import { rulesOf } from "../access/scope.ts";
import type { Term } from "../term.ts";

/** Tells an interface what to offer. It grants nothing: each call is still judged, with its arguments and target. */
export function permittedRoutes(term: Term): Route[] {
  return [
    route(listPermittedFunctions, async (_, caller) => {
      const { modules } = await import("../../../libs/modules/index.ts");
      const rules = caller.kind === "user" ? rulesOf(term, caller) : undefined;
      return Array.from(await new Registry(modules).listFunctions())
        .filter(([name]) => !rules || namesFunction(rules, name))
        .map(([name, definition]) => ({
          name,
          usage: signatureOf(name, definition),
          doc: definition.doc ?? "",
          takesTest: moduleOf(name) === "state" && "test" in definition.params,
        }));
    }),
    route(listPermittedRunners, async (_, caller) => {
      const { RUNNERS } = await import("../../../libs/runners/index.ts");
      const { kindOfRunner } = await import("../../../libs/runners/runs.ts");
      const rules = caller.kind === "user" ? rulesOf(term, caller) : undefined;
      return Array.from(RUNNERS)
        .filter(([fun, { right }]) =>
          rules ? rulesForRunner(rules, kindOfRunner(fun), fun).length > 0 : caller.rights.includes(right),
        )
        .map(([fun]) => fun);
    }),
  ];
}
