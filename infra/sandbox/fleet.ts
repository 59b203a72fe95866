import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { JoinFile } from "../../libs/bus/index.ts";
import { loadMinionConfig, minionPaths } from "../../libs/config/index.ts";
import { isValidName, NAME_RULE } from "../../libs/protocol/index.ts";
import { type Dict, dict, isDict, isInt, pythonStr, type Value } from "../../libs/python/index.ts";
import { dumpYaml, loadYamlFile } from "../../libs/yaml/index.ts";
import type { Newcomer } from "./enrolment.ts";
import { type Layout, SandboxError } from "./layout.ts";

export interface Member {
  readonly id: string;
  readonly grains: Dict;
  readonly config: Dict;
}

export const MINIONS_PER_SIMULATOR = 5000;

export function readFleet(layout: Layout): Member[] {
  const path = layout.path("fleet.yaml");
  const entries = (existsSync(path) ? loadYamlFile(path) : null) ?? [];
  const shape = "Write a list of entries such as: - {id: web01, grains: {role: web}, config: {}}";
  if (!Array.isArray(entries)) throw new SandboxError(`${path} is not a list. ${shape}`);
  const ids = new Set<string>();
  return entries.map((entry, index) => {
    const fail = (problem: string): never => {
      throw new SandboxError(`${path}, entry ${index + 1}: ${problem}. ${shape}`);
    };
    const fields = isDict(entry) ? entry : fail("it is not a mapping");
    const stray = Array.from(fields.keys(), pythonStr).find(
      (key) => !["id", "grains", "config"].includes(key),
    );
    if (stray !== undefined) fail(`"${stray}" is not one of id, grains and config`);
    const given = fields.get("id");
    const id = typeof given === "string" || isInt(given) ? String(given) : "";
    if (!isValidName(id)) fail(`its id must be ${NAME_RULE}`);
    if (ids.has(id)) fail(`the id ${id} is used twice`);
    ids.add(id);
    const mappingAt = (key: string): Dict => {
      const value: Value = fields.get(key) ?? dict();
      return isDict(value) ? value : fail(`its ${key} must be a mapping`);
    };
    return { id, grains: mappingAt("grains"), config: mappingAt("config") };
  });
}

export function simulatedId(number: number): string {
  return `sim${String(number).padStart(5, "0")}`;
}

export function defaultRoots(layout: Layout): Dict {
  return dict({
    file_roots: dict({ base: [layout.path("states")] }),
    pillar_roots: dict({ base: [layout.path("pillar")] }),
  });
}

/** Grains that jobs have set are kept, until the fleet's own entry changes. */
export function writeMemberFiles(layout: Layout, { id, grains, config }: Member): void {
  const dir = layout.minionDir(id);
  mkdirSync(dir, { recursive: true });
  const asYaml = (data: Dict): string =>
    `${dumpYaml(data, { flowStyle: false, sortKeys: false }).trimEnd()}\n`;
  const writeIfEntryChanged = (name: string, text: string): void => {
    const copy = join(dir, `.${name}.from-fleet`);
    if (existsSync(copy) && readFileSync(copy, "utf8") === text) return;
    for (const path of [join(dir, name), copy]) writeFileSync(path, text);
  };
  writeIfEntryChanged("grains", asYaml(grains));
  writeIfEntryChanged("minion", asYaml(new Map([...defaultRoots(layout), ...config, ["id", id]])));
}

/** Gives each member the join file, and gives those that are new. */
export function* newMembers(
  layout: Layout,
  fleet: readonly Member[],
  joinFile: JoinFile,
): Generator<Newcomer> {
  for (const { id } of fleet) {
    const config = loadMinionConfig(layout.minionDir(id));
    const paths = minionPaths(config);
    mkdirSync(config.pkiDir, { recursive: true, mode: 0o700 });
    writeFileSync(paths.join, JSON.stringify(joinFile), { mode: 0o600 });
    const marker = join(layout.minionDir(id), ".accepted-once");
    if (!existsSync(marker)) yield { id, paths, markAccepted: () => writeFileSync(marker, "") };
  }
}
