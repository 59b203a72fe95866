import { type Dict, deepCopy } from "../python/index.ts";
import { expandSlsPattern, resolveRelativeSls, SlsError, slsPaths } from "../sls/index.ts";
import { type Assignment, assignmentsOf } from "./assignments.ts";
import { mergeLayer } from "./layers.ts";
import { type MinionRenderer, placed } from "./renderer.ts";
import { readDocument } from "./sls-document.ts";

/** One file's own data, as it entered the pillar. */
export interface Contribution {
  readonly env: string;
  readonly file: string;
  /** The top or SLS file that named it. */
  readonly namedBy: string;
  readonly data: Dict;
}

/** A file merged with its includes, and the files in that, in the order of merging. */
interface Layer {
  readonly data: Dict;
  readonly contributions: readonly Contribution[];
}

/** All that the top files give one minion, in the order of merging. */
export async function layersOf(renderer: MinionRenderer): Promise<Layer[]> {
  const layers: Layer[][] = [];
  for (const assignment of await assignmentsOf(renderer))
    layers.push(await new EnvironmentLoader(renderer, assignment).layers());
  return layers.flat();
}

/** Loads what one environment gives one minion. */
class EnvironmentLoader {
  readonly #renderer: MinionRenderer;
  readonly #assignment: Assignment;
  /** Each SLS rendered so far. As in Salt, including it again gives its own data, without its includes. */
  readonly #rendered = new Map<string, Contribution>();

  constructor(renderer: MinionRenderer, assignment: Assignment) {
    this.#renderer = renderer;
    this.#assignment = assignment;
  }

  async layers(): Promise<Layer[]> {
    const layers: Layer[] = [];
    for (const [pattern, topFile] of this.#assignment.names) {
      const { env } = this.#assignment;
      if (!this.#renderer.context.tree.roots.serves(env)) {
        const reason = `a target matches in the environment '${env}', which is not in pillar_roots`;
        throw new SlsError(topFile, undefined, reason);
      }
      const names = this.#expand(pattern, topFile);
      for (const name of names.length > 0 ? names : [pattern]) {
        const layer = await this.#load(name, topFile);
        if (layer) layers.push(layer);
      }
    }
    return layers;
  }

  #expand(pattern: string, namedBy: string): string[] {
    try {
      return expandSlsPattern(pattern, () => this.#renderer.context.tree.slsNames(this.#assignment.env));
    } catch (error) {
      throw placed(namedBy, error);
    }
  }

  async #load(name: string, namedBy: string, inherited?: Dict): Promise<Layer | undefined> {
    const { env, optional } = this.#assignment;
    const file = this.#renderer.findSls(env, name, namedBy);
    if (!file) {
      if (optional.has(name)) return undefined;
      const tried = /[*?[]/.test(name) ? "the pattern selects no file" : `no ${slsPaths(name).join(" or ")}`;
      throw new SlsError(
        namedBy,
        undefined,
        `the SLS '${name}' is not in the environment '${env}': ${tried}`,
      );
    }
    const { data, includes } = readDocument(
      await this.#renderer.render(file, env, name, inherited),
      file.path,
    );
    const own = { env, file: file.path, namedBy, data };
    this.#rendered.set(name, own);
    const layers: Layer[] = [];
    let defaults = inherited;
    for (const include of includes) {
      if (include.defaults) defaults = deepCopy(include.defaults);
      for (const included of this.#resolve(include.name, file.path)) {
        const layer = await this.#include(included, file.path, defaults);
        if (layer && layer.data.size > 0) layers.push(nested(layer, include.keys));
      }
    }
    const { settings } = this.#renderer.context.tree;
    layers.splice(settings.includesOverride ? 0 : layers.length, 0, { data, contributions: [own] });
    if (layers.length === 1) return layers[0];
    return {
      data: layers.reduce((merged, layer) => mergeLayer(merged, layer.data, settings), new Map()),
      contributions: layers.flatMap((layer) => layer.contributions),
    };
  }

  async #include(name: string, namedBy: string, defaults: Dict | undefined): Promise<Layer | undefined> {
    const known = this.#rendered.get(name);
    if (!known) return this.#load(name, namedBy, defaults);
    return { data: known.data, contributions: [{ ...known, namedBy }] };
  }

  /**
   * Salt looks an included name up twice, from the root and then from the including file, and merges all
   * that it finds. So `.users` also brings in a `users` at the root, and a glob's files are merged twice.
   */
  #resolve(written: string, file: string): string[] {
    if (/^\/|(^|\/)\.\.\//.test(written)) {
      throw new SlsError(
        file,
        undefined,
        `the include '${written}' leads outside the roots. Use an SLS name`,
      );
    }
    const existing = (pattern: string) =>
      this.#expand(pattern, file).filter((name) => this.#renderer.findSls(this.#assignment.env, name, file));
    const fromRoot = existing(written.replace(/^\.+/, "").replaceAll("/", "."));
    if (written.startsWith("..")) {
      if (fromRoot.length > 0) return fromRoot;
      const reason = `the include '${written}' cannot climb to a parent folder in pillar. Give its full name`;
      throw new SlsError(file, undefined, reason);
    }
    const absolute = resolveRelativeSls(written, file) ?? written;
    const found = [...fromRoot, ...(written.includes("/") ? [] : existing(absolute))];
    return found.length > 0 ? found : [absolute];
  }
}

function nested(layer: Layer, keys: readonly string[]): Layer {
  if (keys.length === 0) return layer;
  const nest = (data: Dict) => keys.reduceRight<Dict>((inner, key) => new Map([[key, inner]]), data);
  return {
    data: nest(layer.data),
    contributions: layer.contributions.map((part) => ({ ...part, data: nest(part.data) })),
  };
}
