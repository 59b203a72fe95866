import { type Dict, isDict, isTruthy, pythonStr, typeName, type Value } from "../python/index.ts";
import { SlsError } from "../sls/index.ts";
import { withBlanks } from "./layers.ts";

export interface Include {
  readonly name: string;
  /** Where to nest the included data; empty for the top level. */
  readonly keys: readonly string[];
  /** Variables for the included file. A plain name has none of its own, and takes the last ones given. */
  readonly defaults: Dict | undefined;
}

/** A rendered pillar file. It is shared between minions: copy before changing. */
interface SlsDocument {
  /** Without `include`. */
  readonly data: Dict;
  readonly includes: readonly Include[];
}

const documents = new WeakMap<Dict, SlsDocument>();

export function readDocument(rendered: Value, file: string): SlsDocument {
  if (!isDict(rendered)) {
    const reason = `it must give a mapping of keys to values, but gives a ${typeName(rendered)}`;
    throw new SlsError(file, undefined, reason);
  }
  let document = documents.get(rendered);
  if (document) return document;
  const listed = rendered.get("include");
  if (listed !== undefined && !Array.isArray(listed)) {
    throw new SlsError(file, undefined, "'include' must be a list of SLS names; write [] for none");
  }
  const data = withBlanks(rendered);
  data.delete("include");
  document = { data, includes: (listed ?? []).map((item) => readInclude(item, file)) };
  documents.set(rendered, document);
  return document;
}

function readInclude(item: Value, file: string): Include {
  if (typeof item === "string") return { name: item, keys: [], defaults: undefined };
  const [name, options] = (isDict(item) && item.entries().next().value) || [];
  if (typeof name !== "string" || !isDict(options)) {
    const reason =
      "each item of 'include' must be an SLS name, or a name with 'key' or 'defaults' indented under it";
    throw new SlsError(file, undefined, reason);
  }
  const defaults = options.get("defaults") ?? new Map();
  if (!isDict(defaults)) throw new SlsError(file, undefined, `'defaults' of '${name}' must be a mapping`);
  const key = options.get("key") ?? null;
  return { name, keys: isTruthy(key) ? pythonStr(key).split(":") : [], defaults };
}
