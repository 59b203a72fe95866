import { BACKENDS, type Backend, type User } from "../protocol/index.ts";
import {
  compileGlob,
  type Dict,
  isDict,
  PythonRegexError,
  pythonStr,
  typeName,
  type Value,
} from "../python/index.ts";
import { type Matcher, wholeMatcher } from "./patterns.ts";
import { joinRules, listed, parseRules, RuleError, type Rules } from "./rules.ts";

export type Identity = Pick<User, "name" | "via" | "groups">;

/** The rules of one name, group or pattern. */
interface Entry {
  readonly key: string;
  readonly isFor: (identity: Identity) => boolean;
  readonly rules: Rules;
}

/** The master's `publisher_acl`, its blacklist and `external_auth`. */
export class Policy {
  /** Each configured backend's `^` keys, without that mark. */
  readonly backends = new Map<Backend, ReadonlyMap<string, Value>>();
  /** The patterns of the functions that nobody may publish. */
  readonly blacklistedFunctions: readonly string[];
  readonly warnings: readonly string[];
  readonly #entries = new Map<Backend | "publisher_acl", Entry[]>();
  readonly #barredUsers: Matcher[];
  readonly #barredFunctions: Matcher[];

  /** Takes the master's keys. Throws a `RuleError` whose message starts with the key at fault. */
  constructor(opts: Dict) {
    const nodegroups = opts.get("nodegroups");
    const entriesIn = (pairs: [string, Value][], place: string, selector: (key: string) => Entry["isFor"]) =>
      pairs.map(([key, value]) => ({
        key,
        isFor: selector(key),
        rules: parseRules(value, `${place} of ${key}`, nodegroups),
      }));

    const published = pairsOf(opts.get("publisher_acl"), "publisher_acl", "each user to a list of rules");
    this.#entries.set(
      "publisher_acl",
      entriesIn(published, "publisher_acl", (key) => {
        const matches = nameMatcher(key, "publisher_acl");
        return ({ name }) => matches(name);
      }),
    );

    for (const [name, section] of pairsOf(
      opts.get("external_auth"),
      "external_auth",
      "each backend to its users",
    )) {
      const backend = BACKENDS.find((each) => each === name);
      if (!backend)
        throw new RuleError(`external_auth: Brine has no backend "${name}". It has ${BACKENDS.join(", ")}.`);
      const place = `external_auth (${backend})`;
      const pairs = pairsOf(section, place, "each user to a list of rules");
      const options = pairs.filter(([key]) => key.startsWith("^"));
      this.backends.set(backend, new Map(options.map(([key, value]) => [key.slice(1), value])));
      const users = pairs.filter((pair) => !options.includes(pair));
      this.#entries.set(
        backend,
        entriesIn(users, place, (key) => loginSelector(backend, key)),
      );
    }

    const place = "publisher_acl_blacklist";
    const blacklist = new Map(pairsOf(opts.get(place), place, "users and modules to lists"));
    const [stray] = Array.from(blacklist.keys()).filter((key) => key !== "users" && key !== "modules");
    if (stray !== undefined) throw new RuleError(`${place}: "${stray}" must be users or modules.`);
    const patternsOf = (key: string): string[] =>
      listed(blacklist.get(key)).map((item) => {
        if (typeof item === "string" || typeof item === "number") return pythonStr(item);
        throw new RuleError(
          `${place}: ${key} lists a value of type ${typeName(item)} where a name or a pattern belongs.`,
        );
      });
    this.blacklistedFunctions = patternsOf("modules");
    this.#barredFunctions = this.blacklistedFunctions.map((pattern) => nameMatcher(pattern, place));
    // A directory takes a name in any case, and gives it in lower case.
    this.#barredUsers = patternsOf("users").map((pattern) => {
      const matches = nameMatcher(pattern, place);
      return (name) => matches(name) || name === pattern.toLowerCase();
    });
    this.warnings = Array.from(this.#entries.values()).flatMap((entries) =>
      entries.flatMap(({ rules }) => rules.warnings),
    );
  }

  barsUser(name: string): boolean {
    return this.#barredUsers.some((matches) => matches(name));
  }

  barsFunction(fun: string): boolean {
    return this.#barredFunctions.some((matches) => matches(fun));
  }

  /** Whether `external_auth` has an entry for this very user. */
  namesUser(via: Backend, name: string): boolean {
    return this.#entries.get(via)?.some(({ isFor }) => isFor({ name, via, groups: [] })) ?? false;
  }

  /** The user's own rules and their groups'. The `*` entry serves those who have none of their own. */
  rulesOf(identity: Identity): Rules {
    if (this.barsUser(identity.name)) return joinRules([]);
    const entries = this.#entries.get(backendOf(identity) ?? "publisher_acl") ?? [];
    const theirs = entries.filter(({ key, isFor }) => key !== "*" && isFor(identity));
    const isNamed = theirs.some(({ key }) => !key.endsWith("%"));
    const common = isNamed ? [] : entries.filter(({ key }) => key === "*");
    return joinRules([...theirs, ...common].map(({ rules }) => rules));
  }
}

function backendOf({ via }: Pick<Identity, "via">): Backend | undefined {
  return BACKENDS.find((each) => each === via);
}

/** Where a user's rules are written, for messages. */
export function sourceOfRules(identity: Pick<Identity, "via">): string {
  const backend = backendOf(identity);
  return backend ? `external_auth (${backend})` : "publisher_acl";
}

/** A user's or a group's name as a backend knows it. A directory ignores case. */
export function canonicalName(backend: Backend | undefined, name: string): string {
  return backend === "ldap" ? name.toLowerCase() : name;
}

/** Neither the key nor the login name is a pattern: whoever can get an account may choose its name. */
function loginSelector(backend: Backend, key: string): Entry["isFor"] {
  const wanted = canonicalName(backend, key.replace(/%$/, ""));
  const isWanted = (name: string): boolean => canonicalName(backend, name) === wanted;
  return key.endsWith("%") ? ({ groups }) => groups.some(isWanted) : ({ name }) => isWanted(name);
}

function pairsOf(value: Value | undefined, place: string, shape: string): [string, Value][] {
  if (value === undefined || value === null) return [];
  if (!isDict(value))
    throw new RuleError(`${place} must map ${shape}, but it is a value of type ${typeName(value)}.`);
  return Array.from(value, ([key, item]) => [pythonStr(key), item]);
}

/** As in Salt, a whole name may match as itself, as a glob or as a regular expression. */
function nameMatcher(pattern: string, place: string): Matcher {
  const glob = compileGlob(pattern);
  try {
    const regex = wholeMatcher(pattern);
    return (name) => name === pattern || glob(name) || regex(name);
  } catch (error) {
    if (!(error instanceof PythonRegexError)) throw error;
    if (/^[\w.*?@-]+$/.test(pattern)) return glob;
    throw new RuleError(
      `${place}: "${pattern}" is neither a glob nor a regular expression: ${error.message}.`,
    );
  }
}
