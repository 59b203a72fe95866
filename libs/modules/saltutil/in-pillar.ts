import { definePillarFunction, type PillarModule } from "../../execution/index.ts";
import { runnerCall, runnerSignature } from "../common/runner-call.ts";

export const inPillar: PillarModule = {
  runner: definePillarFunction({
    ...runnerSignature,
    run: (named, context, surplus) => context.runRunner(...runnerCall(named, surplus)),
  }),
};
