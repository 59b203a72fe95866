import {
  type ExecutionContext,
  ExecutionError,
  environmentsIn,
  type SiteSummary,
} from "../execution/index.ts";
import { errorCode } from "../host/system/index.ts";
import { isPython, type Kind, localClaims, readIfAble, virtualNamesIn } from "./claims.ts";
import type { Fault, Loaded, Member } from "./scope.ts";
import { Shelf, type SiteFile } from "./shelf.ts";

export interface Candidate {
  readonly name: string;
  readonly file: SiteFile;
  /** The file's name, and those that it spells out for itself. */
  readonly claims: readonly string[];
  /** It has a `__virtual__`, which may give any name. */
  readonly isVirtual: boolean;
  loaded?: Loaded;
}

type Load = (file: SiteFile, shelf: Shelf) => Promise<Loaded | undefined>;

let lastNumber = 0;

/** Finds the file behind a name among those of some environments, and loads no more files than it must. */
export class Loader {
  readonly number = ++lastNumber;
  /** Best first. */
  readonly envs: readonly string[];
  readonly #context: ExecutionContext;
  readonly #load: Load;
  readonly #shelves = new Map<Kind, Shelf>();
  readonly #candidates = new Map<Kind, Candidate[]>();

  /** The minion's own environment is always among them. */
  constructor(context: ExecutionContext, load: Load, further: readonly string[] = []) {
    this.envs = [...new Set([...further, environmentsIn(context.opts).saltenv ?? "base"])];
    this.#context = context;
    this.#load = load;
  }

  async shelf(kind: Kind): Promise<Shelf> {
    const summary = this.#summary();
    const isEmpty = summary !== undefined && rulesOut(summary, kind);
    const shelf =
      this.#shelves.get(kind) ?? (await Shelf.open(this.#context, kind, isEmpty ? [] : this.envs));
    this.#shelves.set(kind, shelf);
    return shelf;
  }

  async candidates(kind: Kind): Promise<Candidate[]> {
    if (!this.#candidates.has(kind)) {
      const found = await Promise.all(Array.from((await this.shelf(kind)).modules(), candidateOf));
      if (!this.#candidates.has(kind)) this.#candidates.set(kind, found);
    }
    return this.#candidates.get(kind) ?? [];
  }

  /** `again` tries a file that failed, since a state may have installed what it needs. */
  async load(candidate: Candidate, again = false): Promise<Loaded | undefined> {
    const known = candidate.loaded;
    if (known && !(again && "problem" in known && known.cause !== "stopped")) return known;
    const loaded = await this.#load(candidate.file, await this.shelf(candidate.file.kind));
    candidate.loaded = loaded ?? known;
    return loaded;
  }

  /** Gives a fault when the file that should have the function is broken: a built-in one must not stand in. */
  async lookUp(kind: Kind, full: string, hasBuiltin: boolean): Promise<Member | Fault | undefined> {
    const [module = "", fun = ""] = full.split(".");
    const summary = kind === "modules" && hasBuiltin ? this.#summary() : undefined;
    if (summary && ![...summary.modules, ...localClaims(this.#context.opts)].includes(module))
      return undefined;
    const all = await this.candidates(kind);
    const claiming = all.filter(({ claims }) => claims.includes(module));
    const others = hasBuiltin ? [] : all.filter((each) => each.isVirtual && !claiming.includes(each));
    for (const candidate of [...claiming, ...others]) {
      const loaded = await this.load(candidate, !hasBuiltin && claiming.includes(candidate));
      const found = loaded && "names" in loaded && loaded.names.includes(module) && loaded.members.get(fun);
      if (found) return found;
    }
    return this.faults(kind, module).find(({ isBroken }) => isBroken);
  }

  /** Those of the files that were tried for a module. A broken one for another system may claim a built-in name. */
  faults(kind: Kind, module: string): Fault[] {
    return (this.#candidates.get(kind) ?? []).flatMap(({ name, claims, loaded }) => {
      if (!loaded || "names" in loaded || !claims.includes(module)) return [];
      return { ...loaded, isBroken: loaded.isBroken && (name === module || loaded.cause === "lacking") };
    });
  }

  /** It speaks only of the minion's own environment. */
  #summary() {
    return this.envs.length === 1 ? this.#context.siteSummary?.() : undefined;
  }
}

function rulesOut({ modules, grains, hasStates }: SiteSummary, kind: Kind): boolean {
  if (kind === "modules") return modules.length === 0;
  return kind === "grains" ? !grains : kind === "states" && hasStates === false;
}

async function candidateOf([name, file]: [string, SiteFile]): Promise<Candidate> {
  if (!isPython(file.path)) return { name, file, claims: [name], isVirtual: false };
  try {
    const code = readIfAble(await file.fetch());
    return { name, file, claims: [name, ...virtualNamesIn(code)], isVirtual: code.includes("__virtual__") };
  } catch (error) {
    // A file that may not be served is broken. A master that is away says nothing about it.
    if (!(error instanceof ExecutionError) || errorCode(error.cause) === "unavailable") throw error;
    return {
      name,
      file,
      claims: [name],
      isVirtual: false,
      loaded: { problem: error.message, isBroken: true },
    };
  }
}
