import type { PureFunction } from "../execution/index.ts";
import { config } from "./config/pure.ts";
import { defaults } from "./defaults/pure.ts";
import { file } from "./file/pure.ts";
import { grains } from "./grains/pure.ts";
import { hashutil } from "./hashutil/pure.ts";
import { match } from "./match/pure.ts";
import { network } from "./network/pure.ts";
import { pillar } from "./pillar/pure.ts";
import { random } from "./random/pure.ts";
import { slsutil } from "./slsutil/pure.ts";

const MODULES = { config, defaults, file, grains, hashutil, match, network, pillar, random, slsutil };

/** By full name, such as `grains.get`. No result shares a container with the facts. */
export const pureFunctions: ReadonlyMap<string, PureFunction> = new Map(
  Object.entries(MODULES).flatMap(([module, functions]) =>
    Object.entries<PureFunction>(functions).map(([name, pure]) => [`${module}.${name}`, pure] as const),
  ),
);
