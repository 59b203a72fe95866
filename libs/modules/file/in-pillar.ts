import { resolve } from "node:path";
import { definePillarFunction, type PathKind, type PillarModule, text } from "../../execution/index.ts";

const params = { path: text };

function defineProbe(kind: PathKind) {
  return definePillarFunction({
    params,
    run: ({ path }, { probe }) => path !== "" && probe(resolve(path)) === kind,
  });
}

export const inPillar: PillarModule = {
  file_exists: defineProbe("file"),
  directory_exists: defineProbe("directory"),
  read: definePillarFunction({ params, run: ({ path }, { read }) => read(path).text }),
};
