import type { MinionHost } from "../execution/index.ts";
import { loadGrains } from "../host/grains/index.ts";
import { type Dict, dict, pythonStr } from "../python/index.ts";
import { fileRootsOf } from "../roots/index.ts";
import { serverHost } from "../site/index.ts";
import { MASTER_ID } from "./calls.ts";

/** The master's host, as its templates see it: with its own grains, no pillar, and the settings in `shown`. */
export async function masterHost(opts: Dict, shown = opts): Promise<MinionHost> {
  const configDir = pythonStr(opts.get("config_dir") ?? "/etc/brine");
  const grains = await loadGrains({ id: MASTER_ID, opts: shown, configDir });
  return serverHost({ id: MASTER_ID, grains, pillar: dict(), opts: shown }, { files: fileRootsOf(opts) });
}
