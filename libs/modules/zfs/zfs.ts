import { type ExecutionContext, INVALID, optional, parameter, text } from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { findProgram, mergedMapping, succeeded } from "../../host/programs/index.ts";
import { outputLines, tryTool } from "../../host/system/index.ts";
import { type Dict, pythonStr, type Value } from "../../python/index.ts";

const PART = "[\\w.:][\\w.: -]*";
const DATASET = `[A-Za-z][\\w.: -]*(/${PART})*`;

export const datasetName = matching("a dataset, such as tank/data", new RegExp(`^${DATASET}$`));
export const snapshotName = matching(
  "a snapshot, such as tank/data@monday",
  new RegExp(`^${DATASET}@${PART}$`),
);
export const bookmarkName = matching(
  "a bookmark, such as tank/data#monday",
  new RegExp(`^${DATASET}#${PART}$`),
);
export const anyName = matching("a dataset, snapshot or bookmark", new RegExp(`^${DATASET}([@#]${PART})?$`));

const SIZES =
  /^(\w*quota|\w*reservation|recordsize|volsize|volblocksize|special_small_blocks|(user|group|project)quota@.*)$/;
const UNITS = "BKMGTPE";

/** A value as `zfs get -p` shows it. YAML has read `on` and `off` as booleans. */
export function exactValue(property: string, value: Value): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  const written = value === null ? "none" : pythonStr(value);
  if (!SIZES.test(property)) return written;
  if (written === "none") return "0";
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([KMGTPE]?)(?:i?B)?$/i.exec(written) ?? [];
  return amount
    ? BigInt(Math.floor(Number(amount) * 1024 ** UNITS.indexOf(unit.toUpperCase()))).toString()
    : written;
}

/** A value as Salt returns it. */
export function typedValue(shown: string): Value {
  if (shown === "on" || shown === "off") return shown === "on";
  if (shown === "none") return null;
  return /^\d{1,15}$/.test(shown) ? Number(shown) : shown;
}

export const propertiesParam = optional(
  parameter<Dict>("a mapping of ZFS properties", (value) => {
    const given = mergedMapping.convert(value);
    const isValid =
      given !== INVALID && [...given.keys()].every((key) => /^\w[^=,\s]*$/.test(pythonStr(key)));
    return isValid ? given : INVALID;
  }),
);

/** zfs takes `none` for a limit, and refuses the 0 that it shows. */
export function assignments(properties: Dict = new Map()): string[] {
  return [...properties].map(([key, value]) => {
    const [property, exact] = [pythonStr(key), exactValue(pythonStr(key), value)];
    return `${property}=${exact === "0" && /quota|reservation/.test(property) ? "none" : exact}`;
  });
}

/** The letters whose value is true, as options. */
export function switches(letters: Record<string, boolean | undefined>): string[] {
  return Object.keys(letters).flatMap((letter) => (letters[letter] ? `-${letter}` : []));
}

export interface Creation {
  readonly properties?: Dict;
  readonly create_parent?: boolean;
  readonly volume_size?: string;
  readonly sparse?: boolean;
  readonly recursive?: boolean;
}

export const sizeParam = parameter("a size, such as 10G", (value) => {
  const size = text.convert(value);
  return size !== INVALID && /^\d+$/.test(exactValue("volsize", size))
    ? exactValue("volsize", size)
    : INVALID;
});

export class Zfs {
  readonly #context: ExecutionContext;

  constructor(context: ExecutionContext) {
    this.#context = context;
  }

  #attempt(args: readonly string[]) {
    return tryTool(this.#context, [findProgram(["zfs"], "ZFS"), ...args]);
  }

  /** The fields of each line, for a command given `-H`. */
  async run(...args: string[]): Promise<string[][]> {
    return outputLines(succeeded("zfs", await this.#attempt(args)).stdout).map((line) => line.split("\t"));
  }

  /** Such as `filesystem`; `undefined` when there is no such dataset. */
  async typeOf(name: string): Promise<string | undefined> {
    const result = await this.#attempt(["get", "-H", "-o", "value", "type", name]);
    if (/does not exist|no such pool/.test(result.stderr)) return undefined;
    return succeeded("zfs", result).stdout.trim();
  }

  async properties(name: string, wanted: readonly string[]): Promise<Map<string, string>> {
    const lines = await this.run("get", "-H", "-p", "-o", "property,value", wanted.join(","), name);
    // In the order asked for, since zfs answers an alias such as `compress` with the full name.
    return new Map(lines.map(([, value = ""], at) => [wanted[at] ?? "", value]));
  }

  make(verb: "create" | "clone" | "snapshot", names: readonly string[], given: Creation) {
    const size = given.volume_size ? ["-V", given.volume_size] : [];
    const options = switches({
      p: given.create_parent,
      s: given.sparse && size.length > 0,
      r: given.recursive,
    });
    return this.run(
      verb,
      ...options,
      ...assignments(given.properties).flatMap((pair) => ["-o", pair]),
      ...size,
      ...names,
    );
  }

  destroy(name: string, given: { force: boolean; recursive: boolean; recursive_all?: boolean }) {
    return this.run(
      "destroy",
      ...switches({ f: given.force, r: given.recursive, R: given.recursive_all }),
      name,
    );
  }

  /** Each tag, with the time at which it was set. */
  async holds(snapshot: string): Promise<Map<string, string>> {
    return new Map((await this.run("holds", "-H", snapshot)).map(([, tag = "", time = ""]) => [tag, time]));
  }
}
