import {
  type Capture,
  type CharacterSet,
  PythonRegexError,
  type RegexFlags,
  type RegexNode,
  widthOf,
} from "./tree.ts";

const MAX_GROUP_DEPTH = 100;
/** Well below the point where V8 gives up, which it would do only at the first match. */
const MAX_GROUPS_AND_REPEATS = 1000;
const MAX_REPEAT = 2 ** 31 - 2;
const FLAG_NAMES: Record<string, keyof RegexFlags> = {
  i: "ignoreCase",
  m: "multiline",
  s: "dotAll",
  x: "verbose",
  a: "ascii",
};
export const CONTROL_ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

/** Reads Python `re` syntax. */
export function parseRegex(source: string, flags: RegexFlags): RegexNode {
  const parser = new RegexParser(source, flags);
  const tree = parser.parse();
  // A flag such as (?i) covers the whole pattern, even the part before it.
  return parser.foundLateFlags ? new RegexParser(source, parser.globalFlags).parse() : tree;
}

class RegexParser {
  readonly globalFlags: RegexFlags;
  foundLateFlags = false;
  readonly #source: string;
  #at = 0;
  #depth = 0;
  #groupsAndRepeats = 0;
  #groupCount = 0;
  readonly #groupNames = new Set<string>();
  readonly #closedGroups = new Map<number | string, Capture>();

  constructor(source: string, flags: RegexFlags) {
    this.#source = source;
    this.globalFlags = { ...flags };
  }

  parse(): RegexNode {
    const tree = this.#choice(this.globalFlags);
    if (this.#at < this.#source.length) this.#fail('")" closes no group');
    return tree;
  }

  #choice(flags: RegexFlags): RegexNode {
    const first = this.#sequence(flags);
    const items = [first];
    while (this.#take(/\|/y)) items.push(this.#sequence(flags));
    return items.length === 1 ? first : { kind: "choice", items };
  }

  #sequence(flags: RegexFlags): RegexNode {
    const items: RegexNode[] = [];
    while (this.#at < this.#source.length && !"|)".includes(this.#source.charAt(this.#at))) {
      if (this.#take(/\(\?#(?:\\.|[^\\)])*\)/sy) || this.#takeGlobalFlags()) continue;
      if (flags.verbose && this.#take(/[ \t-\r]+|#[^\n]*/y)) continue;
      const quantifier = this.#take(/(?:([*+?])|\{(?!\})(\d*)(,?)(\d*)\})(\??)/y);
      if (
        (quantifier || this.#source[this.#at] === "(") &&
        ++this.#groupsAndRepeats > MAX_GROUPS_AND_REPEATS
      ) {
        this.#refuse(`a pattern with over ${MAX_GROUPS_AND_REPEATS} groups and repeats`);
      }
      items.push(quantifier ? this.#repeat(items.pop(), quantifier) : this.#atom(flags));
    }
    return { kind: "sequence", items };
  }

  #repeat(body: RegexNode | undefined, quantifier: RegExpExecArray): RegexNode {
    const [text, symbol, low, comma, high, lazy] = quantifier;
    if (!body || body.kind === "anchor") this.#fail(`"${text}" has nothing to repeat`);
    if (body.kind === "repeat") {
      if (symbol === "+") this.#refuse("a possessive quantifier");
      this.#fail(`"${text}" repeats a repeat`);
    }
    const min = symbol ? Number(symbol === "+") : Number(low);
    let max = symbol === "?" ? 1 : Infinity;
    if (!symbol && (high || !comma)) max = Number(comma ? high : low);
    if (min > max) this.#fail(`the minimum of "${text}" is above its maximum`);
    if ((max === Infinity ? min : max) > MAX_REPEAT) this.#fail("a repeat count is too large");
    return { kind: "repeat", min, max, lazy: lazy === "?", body };
  }

  #atom(flags: RegexFlags): RegexNode {
    if (this.#take(/\(/y)) return this.#group(flags);
    if (this.#take(/\[/y)) return this.#bracketedSet(flags);
    const anchor = this.#take(/[$^]|\\[AZbB]/y);
    if (anchor) return { kind: "anchor", symbol: anchor[0], flags };
    const set: CharacterSet = { kind: "set", negated: false, ranges: [], categories: [], flags };
    if (this.#take(/\./y)) return { ...set, negated: true, ranges: flags.dotAll ? [] : [[10, 10]] };
    const reference = this.#take(/\\(?![0-7]{3})([1-9]\d?)/y);
    if (reference) return this.#reference(Number(reference[1]), flags);
    addMember(set, this.#member());
    return set;
  }

  #bracketedSet(flags: RegexFlags): CharacterSet {
    const negated = this.#take(/\^/y) !== null;
    const set: CharacterSet = { kind: "set", negated, ranges: [], categories: [], flags };
    do {
      if (this.#at >= this.#source.length) this.#fail('"[" is never closed');
      const first = this.#member();
      if (this.#take(/-(?=[^\]])/y)) {
        const last = this.#member();
        if (typeof first === "string" || typeof last === "string" || last < first) {
          this.#fail("a character range is reversed, or ends in a class");
        }
        set.ranges.push([first, last]);
      } else addMember(set, first);
    } while (!this.#take(/\]/y));
    return set;
  }

  /** One code point, or the letter of a category. */
  #member(): number | string {
    const plain = this.#take(/[^\\]/uy);
    if (plain) return plain[0].codePointAt(0) ?? 0;
    const category = this.#take(/\\([dDsSwW])/y);
    if (category) return category[1] ?? "";
    const numeric = this.#take(/\\(?:([0-7]{1,3})|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})/y);
    if (numeric) {
      const [text, octal] = numeric;
      const code = octal ? Number.parseInt(octal, 8) : Number.parseInt(text.slice(2), 16);
      return code > (octal ? 0o377 : 0x10ffff) ? this.#fail(`"${text}" is out of range`) : code;
    }
    if (this.#take(/\\N\{/y)) this.#refuse("a named character, \\N{...},");
    const escaped = this.#take(/\\(.)/suy)?.[1] ?? this.#fail("the pattern ends in a backslash");
    if (!/[a-zA-Z\d]/.test(escaped)) return escaped.codePointAt(0) ?? 0;
    return CONTROL_ESCAPES[escaped] ?? this.#fail(`"\\${escaped}" is a bad escape`);
  }

  #group(flags: RegexFlags): RegexNode {
    const named = this.#take(/\?P<([\p{ID_Start}_]\p{ID_Continue}*)>/uy);
    if (named || !this.#take(/\?/y)) return this.#capture(named?.[1], flags);
    const reference = this.#take(/P=([^)]+)\)/y);
    if (reference) return this.#reference(reference[1] ?? "", flags);
    const look = this.#take(/<?[=!]/y);
    if (look) {
      const body = this.#groupBody(flags);
      const [min, max] = widthOf(body);
      if (look[0].startsWith("<") && min !== max) this.#fail("a look-behind needs a fixed width");
      return { kind: "look", opener: look[0], body };
    }
    if (this.#take(/\(/y)) this.#refuse("a conditional group, (?(...)...),");
    if (this.#take(/>/y)) this.#refuse("an atomic group, (?>...),");
    const [, on = "", off = ""] =
      this.#take(/([aimsux]*)(?:-([imsx]+))?:/y) ?? this.#fail('"(?" starts no known kind of group');
    if ([...off].some((letter) => on.includes(letter))) this.#fail("a flag is turned both on and off");
    return this.#groupBody({ ...flags, ...flagsFrom(on, true), ...flagsFrom(off, false) });
  }

  #capture(name: string | undefined, flags: RegexFlags): Capture {
    if (name !== undefined) {
      if (this.#groupNames.has(name)) this.#fail(`the group name "${name}" is used twice`);
      this.#groupNames.add(name);
    }
    const number = ++this.#groupCount;
    const capture: Capture = { kind: "capture", number, name, body: this.#groupBody(flags) };
    this.#closedGroups.set(number, capture).set(name ?? number, capture);
    return capture;
  }

  #groupBody(flags: RegexFlags): RegexNode {
    if (++this.#depth > MAX_GROUP_DEPTH) this.#refuse(`nesting more than ${MAX_GROUP_DEPTH} groups`);
    const body = this.#choice(flags);
    if (!this.#take(/\)/y)) this.#fail('"(" is never closed');
    this.#depth--;
    return body;
  }

  #reference(group: number | string, flags: RegexFlags): RegexNode {
    const to = this.#closedGroups.get(group) ?? this.#fail(`no group ${group} ends before its reference`);
    return { kind: "reference", to, width: widthOf(to), flags };
  }

  #takeGlobalFlags(): boolean {
    const found = this.#take(/\(\?([aimsux]+)\)/y);
    if (!found) return false;
    Object.assign(this.globalFlags, flagsFrom(found[1] ?? "", true));
    this.foundLateFlags ||= found.index > 0;
    return true;
  }

  #take(sticky: RegExp): RegExpExecArray | null {
    sticky.lastIndex = this.#at;
    const found = sticky.exec(this.#source);
    if (found) this.#at = sticky.lastIndex;
    return found;
  }

  #fail(problem: string): never {
    throw new PythonRegexError(`${problem} (near character ${Math.max(this.#at, 1)})`);
  }

  #refuse(construct: string): never {
    throw new PythonRegexError(`${construct} is not supported; rewrite the pattern without it`, true);
  }
}

function addMember(set: CharacterSet, member: number | string): void {
  if (typeof member === "string") set.categories.push(member);
  else set.ranges.push([member, member]);
}

function flagsFrom(letters: string, state: boolean): RegexFlags {
  const flags: RegexFlags = {};
  for (const letter of letters) {
    const name = FLAG_NAMES[letter];
    if (name) flags[name] = state;
    else flags.ascii = false;
  }
  return flags;
}
