import { ExecutionError } from "../../execution/index.ts";
import { dict, isDict, isNumeric, isTruthy, pythonStr, type Value } from "../../python/index.ts";
import { resolveIncludedSls } from "../../sls/index.ts";
import {
  type Declaration,
  describeOrigin,
  emptyHighData,
  type HighData,
  type Origin,
  readHighData,
} from "../compile/high-data.ts";
import type { Place, StateTree } from "./state-tree.ts";
import type { Assignments } from "./top.ts";

/** Leaves room before it for the `order` numbers that people write. */
const FIRST_AUTO_ORDER = 10_000;

export interface Gathered {
  readonly high: HighData;
  readonly errors: string[];
}

/** Renders the assigned SLS files and all that they include, each once. It goes on past a file that fails. */
export async function gatherStates(
  tree: StateTree,
  assignments: Assignments,
  autoOrder: boolean,
): Promise<Gathered> {
  const gathering = new Gathering(tree, autoOrder);
  for (const [env, patterns] of assignments) {
    tree.expectSls(env, patterns);
    for (const pattern of patterns) {
      await gathering.addAll(env, pattern, `No matching sls found for '${pattern}' in env '${env}'`);
    }
  }
  return gathering;
}

class Gathering implements Gathered {
  readonly high = emptyHighData();
  readonly errors: string[] = [];
  readonly #tree: StateTree;
  readonly #rendered = new Set<string>();
  readonly #origins = new Map<string, Origin>();
  #nextOrder: number | undefined;

  constructor(tree: StateTree, autoOrder: boolean) {
    this.#tree = tree;
    this.#nextOrder = autoOrder ? FIRST_AUTO_ORDER : undefined;
  }

  async addAll(env: string, pattern: string, absence: string): Promise<void> {
    const names = await this.#attempt(env, pattern, () => this.#tree.expand(env, pattern));
    if (names?.length === 0) this.errors.push(absence);
    this.#tree.expectSls(env, names ?? []);
    for (const sls of names ?? []) {
      await this.#attempt(env, sls, async () => {
        const place = await this.#tree.findSls(env, sls);
        if (place) await this.#add(place);
        else this.errors.push(absence);
      });
    }
  }

  async #attempt<T>(env: string, sls: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      this.errors.push(`Rendering SLS '${env}:${sls}' failed: ${error.message}`);
      return undefined;
    }
  }

  async #add(place: Place): Promise<void> {
    const key = `${place.env}:${place.path}`;
    if (this.#rendered.has(key)) return;
    this.#rendered.add(key);
    const origin = { sls: place.sls, env: place.env, file: place.path };
    const document = await this.#tree.renderFile(place);
    if (!isTruthy(document)) return;
    if (!isDict(document)) {
      this.errors.push(`${describeOrigin(origin)} does not render to a dictionary`);
      return;
    }
    const own = readHighData(document, origin, this.errors);
    for (const declaration of own.declarations) this.#declare(declaration);
    this.high.extensions.push(...own.extensions);
    this.high.exclusions.push(...own.exclusions);
    const includes = document.has("include") ? document.get("include") : [];
    if (Array.isArray(includes)) await this.#includeAll(includes, place, origin);
    else this.errors.push(`Include Declaration in ${describeOrigin(origin)} is not formed as a list`);
    // Only now, so that what a file includes runs before it.
    for (const declaration of own.declarations) this.#giveOrder(declaration);
  }

  #declare(declaration: Declaration): void {
    const { id, origin } = declaration;
    const earlier = this.#origins.get(id);
    if (earlier) {
      this.errors.push(
        "Detected conflicting IDs, SLS IDs need to be globally unique.\n" +
          `    The conflicting ID is '${id}' and is found in SLS '${earlier.env}:${earlier.sls}' ` +
          `and SLS '${origin.env}:${origin.sls}' (${earlier.file} and ${origin.file})`,
      );
      return;
    }
    this.#origins.set(id, origin);
    this.high.declarations.push(declaration);
  }

  async #includeAll(entries: readonly Value[], from: Place, origin: Origin): Promise<void> {
    const names = entries.flatMap(
      (entry) => (typeof entry === "string" && resolveIncludedSls(entry, from)) || [],
    );
    this.#tree.expectSls(from.env, names);
    for (const entry of entries) await this.#include(entry, from, origin);
  }

  async #include(entry: Value, from: Place, origin: Origin): Promise<void> {
    const [env, written] = isDict(entry) && entry.size === 1 ? ([...entry][0] ?? []) : [from.env, entry];
    if (typeof env !== "string" || !(typeof written === "string" || isNumeric(written))) {
      this.errors.push(
        `Each include of ${describeOrigin(origin)} must be an SLS name, or 'ENVIRONMENT: NAME'`,
      );
      return;
    }
    const pattern = resolveIncludedSls(pythonStr(written), from);
    if (pattern === undefined) {
      this.errors.push(
        `Attempted relative include of '${written}' within ${describeOrigin(origin)} goes beyond top level package`,
      );
      return;
    }
    const absence =
      `Specified SLS ${pattern} in saltenv ${env} is not available on the salt master or through a ` +
      `configured fileserver. It is included by ${describeOrigin(origin)}.`;
    await this.addAll(env, pattern, absence);
  }

  #giveOrder({ modules }: Declaration): void {
    for (const items of modules.values()) {
      if (this.#nextOrder === undefined || !Array.isArray(items)) continue;
      if (!items.some((item) => isDict(item) && item.has("order")))
        items.push(dict({ order: this.#nextOrder++ }));
    }
  }
}
