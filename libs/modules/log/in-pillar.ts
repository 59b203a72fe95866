import { definePillarFunction, type PillarModule } from "../../execution/index.ts";
import { eachLevel } from "./levels.ts";

export const inPillar: PillarModule = eachLevel((writer) => definePillarFunction(writer));
