import type { ExecutionModule } from "../../execution/index.ts";
import { nameFunctions } from "./names.ts";
import { powerFunctions } from "./power.ts";
import { timeFunctions } from "./time.ts";

export const functions: ExecutionModule = { ...powerFunctions, ...timeFunctions, ...nameFunctions };
