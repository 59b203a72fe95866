import { definePillarFunction, type PillarModule } from "../../execution/index.ts";

export const inPillar: PillarModule = {
  query: definePillarFunction({
    params: {},
    varargs: "args",
    varkwargs: "kwargs",
    run: (_, context, { args, kwargs }) => context.callOnMaster("http.query", args, kwargs),
  }),
};
