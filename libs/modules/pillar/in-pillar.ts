import { join } from "node:path";
import { definePillarFunction, optional, type PillarModule, text } from "../../execution/index.ts";

export const inPillar: PillarModule = {
  file_exists: definePillarFunction({
    params: { path: text, saltenv: optional(text) },
    run: ({ path, saltenv }, { rootFolders, probe }) =>
      rootFolders(saltenv).some((folder) => probe(join(folder, path)) === "file"),
  }),
};
