import type { PureFunction } from "../execution/index.ts";
import { config } from "./config.ts";
import { defaults } from "./defaults.ts";
import { file } from "./file.ts";
import { grains } from "./grains.ts";
import { hashutil } from "./hashutil.ts";
import { match } from "./match.ts";
import { network } from "./network.ts";
import { pillar } from "./pillar.ts";
import { random } from "./random.ts";
import { slsutil } from "./slsutil.ts";

const MODULES = { config, defaults, file, grains, hashutil, match, network, pillar, random, slsutil };

/** By full name, such as `grains.get`. No result shares a container with the facts. */
export const pureFunctions: ReadonlyMap<string, PureFunction> = new Map(
  Object.entries(MODULES).flatMap(([module, functions]) =>
    Object.entries<PureFunction>(functions).map(([name, pure]) => [`${module}.${name}`, pure] as const),
  ),
);
