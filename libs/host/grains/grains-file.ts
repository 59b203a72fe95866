import { existsSync } from "node:fs";
import { join } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import { type Dict, isDict, typeName } from "../../python/index.ts";

export function grainsFilePath(configDir: string): string {
  return join(configDir, "grains");
}

/** Empty when there is no file. A broken one is an error, so that nothing is ever written over it. */
export async function readGrainsFile(configDir: string): Promise<Dict> {
  const path = grainsFilePath(configDir);
  if (!existsSync(path)) return new Map();
  const { loadYamlFile } = await import("../../yaml/index.ts");
  try {
    const grains = loadYamlFile(path) ?? new Map();
    if (isDict(grains)) return grains;
    throw new Error(
      `${path}, line 1: it must hold a mapping such as "role: web", not a ${typeName(grains)}.`,
    );
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new ExecutionError(`The grains file can't be read; mend or remove it. ${reason}`, { cause });
  }
}
