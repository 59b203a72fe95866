import type { StateModule } from "../../execution/index.ts";
import { cloned, detached, present } from "./checkouts.ts";
import { config_set, config_unset } from "./config.ts";
import { latest } from "./latest.ts";

export const states: StateModule = { cloned, config_set, config_unset, detached, latest, present };
