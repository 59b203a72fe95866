import { homedir } from "node:os";
import { join, posix } from "node:path";
import {
  type ArgumentsOf,
  anyValue,
  bindArguments,
  flag,
  InvalidArgumentsError,
  number,
  optional,
  type ParameterList,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, isDict, isTruthy, pythonStr, type Value } from "../../python/index.ts";
import { RootsError } from "../errors.ts";

/** What `gitfs_remotes` and the `git` pillar share. Each option is also a key, such as `gitfs_root`. */
const OPTIONS = {
  name: optional(text),
  base: optional(text),
  root: withDefault(text, ""),
  mountpoint: withDefault(text, ""),
  all_saltenvs: optional(text),
  fallback: optional(text),
  update_interval: withDefault(number, 60),
  ssl_verify: withDefault(flag, true),
  user: optional(text),
  password: optional(text),
  insecure_auth: withDefault(flag, false),
  privkey: optional(text),
  pubkey: optional(text),
  passphrase: optional(text),
  refspecs: optional(anyValue),
};

const USUAL_REFSPECS = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];

export type Remote = ArgumentsOf<typeof OPTIONS> & {
  readonly url: string;
  /** For errors: the URL without its login. */
  readonly shown: string;
  /** Holds the copies of all remotes. */
  readonly cacheFolder: string;
};

/** What to serve of a commit, and where in the tree. */
export type Placement = Pick<Remote, "root" | "mountpoint">;

/** Reads a mapping, or Salt's list of one-key mappings. */
export function optionsIn(value: Value | undefined): Dict {
  const parts = [value ?? []].flat();
  if (!parts.every(isDict))
    throw new RootsError("The options of a git remote must be a list of 'name: value'.");
  return new Map(parts.flatMap((part) => [...part]));
}

/** Each item of a list of remotes: what names it, and its options. */
export function remoteEntries(listed: Value | undefined): [string, Dict][] {
  return [listed ?? []]
    .flat()
    .flatMap((item): [string, Dict][] =>
      isDict(item)
        ? Array.from(item, ([name, options]) => [pythonStr(name), optionsIn(options)])
        : [[pythonStr(item), new Map()]],
    );
}

/** `prefix` leads the keys that give the defaults. `further` are the options of this use of git alone. */
export function readRemote<P extends ParameterList>(
  url: string,
  given: Dict,
  { opts, prefix, further }: { opts: Dict; prefix: string; further: P },
): Remote & ArgumentsOf<P> {
  const params = { ...OPTIONS, ...further };
  const shown = url.replace(/\/\/[^/]*@/, "//");
  const defaults = Object.keys(params).flatMap((key): [string, Value][] => {
    const value = opts.get(`${prefix}_${key}`);
    return value === undefined || value === "" ? [] : [[key, value]];
  });
  const refuse = (problem: string) => new RootsError(`The git remote ${shown}: ${problem}.`);
  let named: ArgumentsOf<typeof OPTIONS> & ArgumentsOf<P>;
  try {
    named = bindArguments({ params }, [], new Map([...defaults, ...given])).named as typeof named;
  } catch (error) {
    throw error instanceof InvalidArgumentsError ? refuse(error.message) : error;
  }
  if (named.passphrase) throw refuse("passphrase is not supported. Use a key without one");
  if (
    isTruthy(named.refspecs) &&
    ![named.refspecs].flat().every((spec) => USUAL_REFSPECS.includes(String(spec)))
  )
    throw refuse("refspecs is not supported. Brine fetches all branches and tags");
  if (named.password && url.startsWith("http://") && !named.insecure_auth)
    throw refuse("its password would travel unencrypted. Use https, or set insecure_auth");
  const cacheFolder = pythonStr(opts.get("git_cachedir") ?? join(homedir(), ".cache", "brine", "git"));
  return { ...named, ...placementOf(named), url, shown, cacheFolder };
}

/** Both become relative paths that can't climb. */
export function placementOf({ root, mountpoint }: Placement): Placement {
  const inside = (path: string) => posix.resolve("/", path).slice(1);
  return { root: inside(root), mountpoint: inside(mountpoint.replace(/^salt:\/\//, "")) };
}
