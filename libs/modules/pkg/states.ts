import type { StateFunction, StateModule } from "../../execution/index.ts";
import { foreignSettings } from "../../host/packages/index.ts";
import { ignoringForeign } from "../common/packages.ts";
import { held, unheld } from "./held.ts";
import { installed } from "./installed.ts";
import { latest, uptodate } from "./latest.ts";
import { purged, removed } from "./removed.ts";

const ofAnyTool = (state: StateFunction) => ignoringForeign(state, foreignSettings);

export const states: StateModule = {
  installed: ofAnyTool(installed),
  latest: ofAnyTool(latest),
  uptodate: ofAnyTool(uptodate),
  removed,
  purged,
  held,
  unheld,
};
