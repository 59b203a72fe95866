import { mkdir } from "node:fs/promises";
import * as v from "valibot";
import { dutyPaths, readConfigFiles } from "../config/index.ts";
import { ExecutionError, type MinionHost } from "../execution/index.ts";
import { withFileLock, writeFileAtomic } from "../host/system/index.ts";
import { systemDisk } from "../platform/index.ts";
import { decode, encode, mapField, timeField, validate, valueField } from "../protocol/index.ts";
import { type Dict, dict, isDict, isEqual, pythonStr, type Value } from "../python/index.ts";

/**
 * A minion's duties are its schedule and its beacons. They come from its pillar, its config files, and the edits
 * that jobs make, each over the one before. The daemon watches the file of edits, so any process can make them.
 */

export type Kind = "schedule" | "beacons";
type Place = Pick<MinionHost, "configDir" | "opts">;

const editsSchema = v.object({
  /** `null` stands for no definition. An edit lapses when the config or pillar no longer says `instead`. */
  definitions: mapField(v.object({ definition: valueField, instead: valueField })),
  /** By name; `enabled` is the switch of them all. */
  switches: mapField(v.boolean()),
  /** When each was last asked to run at once. */
  requests: mapField(timeField),
});
type Edits = v.InferOutput<typeof editsSchema>;
const fileSchema = v.object({ schedule: editsSchema, beacons: editsSchema });

function pathsOf({ opts }: Place): ReturnType<typeof dutyPaths> {
  return dutyPaths(pythonStr(opts.get("root_dir") ?? "/"));
}

function readEdits(path: string): Record<Kind, Edits> {
  const file = systemDisk.read(path);
  const none = (): Edits => ({ definitions: new Map(), switches: new Map(), requests: new Map() });
  try {
    return file ? validate(fileSchema, decode(file)) : { schedule: none(), beacons: none() };
  } catch (cause) {
    throw new ExecutionError(`${path} is damaged. Remove it, and make its schedules and beacons again.`, {
      cause,
    });
  }
}

/** A beacon is a list of mappings, and an entry of the schedule is one. */
function switched(definition: Value, enabled: boolean): Value {
  if (isDict(definition)) return new Map(definition).set("enabled", enabled);
  if (!Array.isArray(definition)) return definition;
  const isSwitch = (item: Value): boolean => isDict(item) && item.size === 1 && item.has("enabled");
  return [...definition.filter((item) => !isSwitch(item)), dict({ enabled })];
}

export class Duties {
  readonly paths: ReturnType<typeof dutyPaths>;
  /** A sentence for each source that is no mapping, and so is passed over. */
  readonly refusals: string[] = [];
  readonly #file: Record<Kind, Edits>;
  readonly #edits: Edits;
  readonly #fromPillar: Dict;
  readonly #fromConfig: Dict;

  /** Reads the config files as they are now. */
  constructor(kind: Kind, place: Place, pillar: Dict | undefined) {
    const under = (source: string, values: Dict | undefined): Dict => {
      const value = values?.get(kind) ?? dict();
      if (isDict(value)) return new Map(Array.from(value, ([name, item]) => [pythonStr(name), item]));
      this.refusals.push(`The key "${kind}" of the ${source} is not used: it must be a mapping of names.`);
      return dict();
    };
    this.paths = pathsOf(place);
    this.#file = readEdits(this.paths.edits);
    this.#edits = this.#file[kind];
    this.#fromPillar = under("pillar", pillar);
    this.#fromConfig = under("configuration", readConfigFiles(place.configDir, "minion").values);
  }

  /** Stores what `change` does, which also makes the daemon read all sources again. */
  static async edit<T>(kind: Kind, place: Place, pillar: Dict, change: (duties: Duties) => T): Promise<T> {
    const { folder, edits } = pathsOf(place);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return withFileLock(`${edits}.lock`, async () => {
      const duties = new Duties(kind, place, pillar);
      const result = change(duties);
      await writeFileAtomic(edits, encode(duties.#file), { mode: 0o600 });
      return result;
    });
  }

  #given(name: string): Value {
    return this.#fromConfig.get(name) ?? this.#fromPillar.get(name) ?? null;
  }

  #editOf(name: string): { definition: Value } | undefined {
    const edit = this.#edits.definitions.get(name);
    return edit && isEqual(edit.instead, this.#given(name)) ? edit : undefined;
  }

  /** The mapping in effect, as it would stand in a config file. */
  all(): Dict {
    const all = new Map([...this.#fromPillar, ...this.#fromConfig]);
    for (const [name, { definition }] of this.#edits.definitions) {
      if (!this.#editOf(name)) continue;
      if (definition === null) all.delete(name);
      else all.set(name, definition);
    }
    for (const [name, enabled] of this.#edits.switches) {
      if (name === "enabled") all.set(name, enabled);
      else if (all.has(name)) all.set(name, switched(all.get(name) ?? null, enabled));
    }
    return all;
  }

  /** Also if a job has edited it since. */
  isFromPillar(name: string): boolean {
    return this.#fromPillar.has(name) && !this.#fromConfig.has(name);
  }

  requestFor(name: string): number | undefined {
    return this.#edits.requests.get(name);
  }

  /** `null` removes it. */
  define(name: string, definition: Value): void {
    const { definitions, switches, requests } = this.#edits;
    const instead = this.#given(name);
    if (isEqual(definition, instead)) definitions.delete(name);
    else definitions.set(name, { definition, instead });
    switches.delete(name);
    requests.delete(name);
  }

  turn(name: string, enabled: boolean): void {
    this.#edits.switches.set(name, enabled);
  }

  request(name: string): void {
    this.#edits.requests.set(name, Date.now());
  }
}
