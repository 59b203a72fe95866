import type { StateModule } from "../../execution/index.ts";
import { extracted } from "./extracted.ts";

export const archive: StateModule = { extracted };
