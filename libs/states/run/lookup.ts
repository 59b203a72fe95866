import type { Chunk } from "../compile/chunks.ts";
import { stateModules } from "../functions/index.ts";
import type { StateFunction } from "../state-function.ts";

export async function findStateFunction({
  module,
  fun,
}: Pick<Chunk, "module" | "fun">): Promise<StateFunction | undefined> {
  const functions = Object.hasOwn(stateModules, module) ? await stateModules[module]?.() : undefined;
  return functions && Object.hasOwn(functions, fun) ? functions[fun] : undefined;
}
