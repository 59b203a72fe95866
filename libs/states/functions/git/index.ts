import type { StateModule } from "../../state-function.ts";
import { latest } from "./latest.ts";

export const git: StateModule = { latest };
