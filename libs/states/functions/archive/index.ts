import type { StateModule } from "../../state-function.ts";
import { extracted } from "./extracted.ts";

export const archive: StateModule = { extracted };
