import { anyValue, flag, listOf, oneOf, optional, text, withDefault } from "../../execution/index.ts";
import { compilePythonRegex, type Dict, globMatches, pythonStr } from "../../python/index.ts";
import { RootsError } from "../errors.ts";
import { Mirror, type Refs } from "./mirror.ts";
import { optionsIn, placementOf, readRemote, remoteEntries } from "./remotes.ts";

const FURTHER = {
  saltenv: optional(anyValue),
  saltenv_whitelist: withDefault(listOf(text), []),
  saltenv_blacklist: withDefault(listOf(text), []),
  ref_types: withDefault(listOf(oneOf("branch", "tag", "sha")), ["branch", "tag", "sha"]),
  disable_saltenv_mapping: withDefault(flag, false),
};

/** One of `gitfs_remotes`, whose branches and tags are environments. */
export class GitfsRemote {
  readonly mirror: Mirror;
  readonly #remote;
  /** The environments that the configuration maps to a ref, root or mountpoint. */
  readonly #mapped = new Map<string, Dict>();

  static allOf(opts: Dict): GitfsRemote[] {
    return remoteEntries(opts.get("gitfs_remotes")).map(([url, given]) => new GitfsRemote(url, given, opts));
  }

  private constructor(url: string, given: Dict, opts: Dict) {
    this.#remote = readRemote(url, given, { opts, prefix: "gitfs", further: FURTHER });
    this.mirror = Mirror.of(this.#remote);
    for (const [name, options] of [
      ...optionsIn(opts.get("gitfs_saltenv")),
      ...optionsIn(given.get("saltenv")),
    ]) {
      const env = pythonStr(name);
      this.#mapped.set(env, new Map([...(this.#mapped.get(env) ?? []), ...optionsIn(options)]));
    }
  }

  async environments(): Promise<string[]> {
    const refs = await this.mirror.refs();
    const names = this.#remote.ref_types.flatMap((type) => (type === "sha" ? [] : [...refs[type].keys()]));
    const configured = ["base", ...this.#mapped.keys()];
    const taken = configured.map((env) => this.#configuredRef(env) ?? (env === "base" ? "master" : env));
    const offered = this.#remote.disable_saltenv_mapping ? [] : names.filter((name) => !taken.includes(name));
    const present = await Promise.all(taken.map((ref) => this.#commitOf(ref, refs)));
    return [...configured.filter((_env, at) => present[at]), ...offered].filter((env) => this.#exposes(env));
  }

  /** A ref or root that the configuration names for the environment must exist. Any other need not. */
  async checkOut(env: string): ReturnType<Mirror["checkOut"]> {
    if (!this.#exposes(env)) return undefined;
    const { shown, all_saltenvs, fallback, disable_saltenv_mapping } = this.#remote;
    const refs = await this.mirror.refs();
    const configured = all_saltenvs ?? this.#configuredRef(env);
    const implied = env === "base" ? "master" : disable_saltenv_mapping ? undefined : env;
    const commit =
      (await this.#commitOf(configured ?? implied, refs)) ?? (await this.#commitOf(fallback, refs));
    if (!commit && configured)
      throw new RootsError(
        `${shown} has no branch, tag or commit '${configured}' for the environment '${env}'.`,
      );
    if (!commit) return undefined;
    const chosen = (key: "root" | "mountpoint") =>
      pythonStr(this.#mapped.get(env)?.get(key) ?? this.#remote[key]);
    const placement = placementOf({ root: chosen("root"), mountpoint: chosen("mountpoint") });
    const found = await this.mirror.checkOut(commit, placement);
    if (!found && (configured || env === "base"))
      throw new RootsError(
        `${shown} has no folder '${placement.root}' in the environment '${env}'. Correct its root.`,
      );
    return found;
  }

  #configuredRef(env: string): string | undefined {
    const ref = this.#mapped.get(env)?.get("ref");
    return ref === undefined ? (env === "base" ? this.#remote.base : undefined) : pythonStr(ref);
  }

  async #commitOf(ref: string | undefined, refs: Refs): Promise<string | undefined> {
    if (ref === undefined) return undefined;
    for (const type of this.#remote.ref_types) {
      const commit = type === "sha" ? await this.mirror.commitNamed(ref) : refs[type].get(ref);
      if (commit) return commit;
    }
    return undefined;
  }

  #exposes(env: string): boolean {
    const { saltenv_whitelist: allowed, saltenv_blacklist: barred } = this.#remote;
    const matches = (pattern: string) => globMatches(pattern, env) || matchesRegex(pattern, env);
    return !barred.some(matches) && (allowed.length === 0 || allowed.some(matches));
  }
}

function matchesRegex(pattern: string, env: string): boolean {
  try {
    return compilePythonRegex(`\\A(?:${pattern})\\Z`).test(env);
  } catch {
    // It is a glob, such as *-wip.
    return false;
  }
}
