import { definePillarFunction, type PillarModule } from "../../execution/index.ts";
import { inlineSource, rendererParams } from "./renderer.ts";

export const inPillar: PillarModule = {
  renderer: definePillarFunction({
    params: rendererParams,
    varkwargs: "variables",
    run: ({ path, string, default_renderer }, { read, render }, { kwargs }) =>
      render(path ? read(path) : inlineSource(string), default_renderer, kwargs),
  }),
};
