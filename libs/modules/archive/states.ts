import type { StateModule } from "../../execution/index.ts";
import { extracted } from "./extracted.ts";

export const states: StateModule = { extracted };
