import type { StateModule } from "../../execution/index.ts";
import { installed } from "./installed.ts";
import { latest, uptodate } from "./latest.ts";
import { purged, removed } from "./removed.ts";

export const states: StateModule = { installed, latest, removed, purged, uptodate };
