import type { StateModule } from "../../execution/index.ts";
import { latest } from "./latest.ts";

export const states: StateModule = { latest };
