import {
  type AliasEvent,
  CHOMPING_MODE,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
} from "js-yaml";
import { type Dict, isDict, pythonRepr, type Value, WholeFloat } from "../python/index.ts";
import { copyWithEmptyValues, isEmptyValue, markEmptyValue } from "./empty-values.ts";
import { resolvePlain, SCALAR_TAGS } from "./scalars.ts";
import { YamlError } from "./yaml-error.ts";

export const MAX_DEPTH = 200;
export const TOO_DEEP = `the data is nested more than ${MAX_DEPTH} levels deep; flatten it`;
const MAX_ALIASED_VALUES = 1_000_000;
const MAX_ALIASED_CHARACTERS = 64_000_000;

/** How js-yaml marks a position that an event doesn't have. */
const ABSENT = -1;

type ContentEvent = ScalarEvent | SequenceEvent | MappingEvent;
type NodeEvent = ContentEvent | AliasEvent;

/** What an anchor stands for, and what each use of it costs. */
interface Anchor {
  value: Value;
  values: number;
  characters: number;
  height: number;
}

export interface LoadOptions {
  /** An alias gives its anchor's own container, as in Python, instead of a copy. */
  readonly shareAliases?: boolean;
  /** Gives the value of an unquoted scalar, in place of the usual rules. */
  readonly readPlain?: (text: string) => Value;
}

/** Builds the value of the one document in a js-yaml event stream. */
export function construct(source: string, events: readonly Event[], options: LoadOptions): Value {
  return events.length === 0 ? null : new Constructor(source, events, options).document();
}

class Constructor {
  readonly #source: string;
  readonly #events: readonly Event[];
  readonly #options: LoadOptions;
  /** An anchor is `undefined` while its own node is being read. */
  readonly #anchors = new Map<string, Anchor | undefined>();
  readonly #objectKeys = new Map<string, Value>();
  #next = 1;
  #offset = 0;
  #values = 0;
  #characters = 0;
  #deepest = 0;

  constructor(source: string, events: readonly Event[], options: LoadOptions) {
    this.#options = options;
    this.#source = source;
    this.#events = events;
  }

  document(): Value {
    const root = this.#take();
    const value = root ? this.#node(root, 0) : null;
    if (this.#next + 1 < this.#events.length) {
      const marker = this.#source.indexOf("\n---", this.#offset);
      this.#fail(
        "a second document starts here; remove the '---' or split the file",
        marker + 1 || this.#offset,
      );
    }
    return value;
  }

  /** The next node, or `undefined` at the end of a collection. */
  #take(): NodeEvent | undefined {
    const event = this.#events[this.#next++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return undefined;
    const start = event.type === EVENT_ID.SCALAR ? event.valueStart : "start" in event ? event.start : ABSENT;
    this.#offset = Math.max(this.#offset, start, event.anchorStart);
    return event;
  }

  #node(event: NodeEvent, depth: number): Value {
    if (event.type === EVENT_ID.ALIAS) return this.#alias(event, depth);
    if (event.anchorStart === ABSENT) return this.#content(event, depth);
    const name = this.#source.slice(event.anchorStart, event.anchorEnd);
    if (!/^[\w-]+$/.test(name)) {
      this.#fail(
        "an anchor's name takes letters, digits, '_' and '-'; if this is text, quote it",
        event.anchorStart,
      );
    }
    const values = this.#values;
    const characters = this.#characters;
    const deepest = this.#deepest;
    this.#anchors.set(name, undefined);
    this.#deepest = depth;
    const value = this.#content(event, depth);
    this.#anchors.set(name, {
      value,
      values: this.#values - values,
      characters: this.#characters - characters,
      height: this.#deepest - depth,
    });
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  #alias(event: AliasEvent, depth: number): Value {
    const name = this.#source.slice(event.anchorStart, event.anchorEnd);
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      this.#fail(
        this.#anchors.has(name)
          ? "this alias is recursive: it is inside the value that it names"
          : "this alias has no anchor before it; if it is text that starts with '*', quote it",
      );
    }
    this.#values += anchor.values;
    this.#characters += anchor.characters;
    this.#deepest = Math.max(this.#deepest, depth + anchor.height);
    if (this.#deepest > MAX_DEPTH) this.#fail(TOO_DEEP);
    if (
      this.#values > this.#events.length + MAX_ALIASED_VALUES ||
      this.#characters > this.#source.length + MAX_ALIASED_CHARACTERS
    ) {
      this.#fail(
        `aliases expand to more than ${MAX_ALIASED_VALUES} values or ${MAX_ALIASED_CHARACTERS} characters; ` +
          "use fewer nested aliases",
      );
    }
    return this.#options.shareAliases ? anchor.value : copyWithEmptyValues(anchor.value);
  }

  #content(event: ContentEvent, depth: number): Value {
    this.#values++;
    if (depth > this.#deepest) this.#deepest = depth;
    const tag = event.tagStart === ABSENT ? undefined : this.#tagName(event);
    if (event.type === EVENT_ID.SCALAR) return this.#scalar(event, tag);
    const isMapping = event.type === EVENT_ID.MAPPING;
    if (tag !== undefined && tag !== "!" && !(isMapping ? ["map", "omap"] : ["seq"]).includes(tag)) {
      this.#refuseTag(event, tag);
    }
    if (isMapping) return this.#mapping(depth + 1);
    const items: Value[] = [];
    for (let item = this.#take(); item; item = this.#take()) items.push(this.#node(item, depth + 1));
    return items;
  }

  #tagName(event: ContentEvent): string {
    const written = this.#source.slice(event.tagStart, event.tagEnd);
    const standard = /^!!(.+)$|^!<tag:yaml\.org,2002:(.+)>$/.exec(written);
    return standard?.[1] ?? standard?.[2] ?? written;
  }

  #refuseTag(event: ContentEvent, tag: string): never {
    // An unknown tag isn't named: it may be a password that starts with "!".
    const known = SCALAR_TAGS.has(tag) || /^(?:map|omap|seq|set|pairs|!?(?:aggregate|reset))$/.test(tag);
    this.#fail(
      known
        ? `the tag ${tag.startsWith("!") ? tag : `!!${tag}`} is not supported on this value; remove the tag`
        : "this tag is not supported; if it is text that starts with '!', quote it",
      event.tagStart,
    );
  }

  #scalar(event: ScalarEvent, tag: string | undefined): Value {
    let text = getScalarValue(this.#source, event);
    this.#characters += text.length;
    if (event.valueEnd >= this.#source.length && this.#gainedNewline(event, text)) text = text.slice(0, -1);
    if (tag === undefined)
      return event.style === SCALAR_STYLE.PLAIN ? (this.#options.readPlain ?? resolvePlain)(text) : text;
    if (tag === "!") return text === "" ? text : resolvePlain(text);
    const value = SCALAR_TAGS.get(tag)?.(text);
    return value === undefined ? this.#refuseTag(event, tag) : value;
  }

  /** js-yaml ends a block scalar's last line even when the file doesn't; libyaml leaves it open. */
  #gainedNewline(event: ScalarEvent, text: string): boolean {
    if (event.style !== SCALAR_STYLE.LITERAL_BLOCK && event.style !== SCALAR_STYLE.FOLDED_BLOCK) return false;
    if (!text.endsWith("\n") || this.#source.endsWith("\n")) return false;
    const lastLine = this.#source.slice(this.#source.lastIndexOf("\n") + 1);
    return event.chomping === CHOMPING_MODE.KEEP || lastLine.length > event.indent;
  }

  #mapping(depth: number): Dict {
    const own: Dict = new Map();
    let inherited: Dict[] | undefined;
    let mergeOffset = 0;
    for (let keyEvent = this.#take(); keyEvent; keyEvent = this.#take()) {
      const keyOffset = this.#offset;
      const key = this.#intern(this.#node(keyEvent, depth));
      const valueEvent = this.#take();
      const value = valueEvent ? this.#node(valueEvent, depth) : null;
      if (key === "<<" && isBare(keyEvent)) {
        mergeOffset = keyOffset;
        inherited ??= [];
        for (const source of this.#mergeSources(value, keyOffset)) inherited.push(source);
        continue;
      }
      this.#checkKey(own, key, keyOffset);
      own.set(key, value);
      if (value === null && isBare(valueEvent) && valueEvent.valueStart === ABSENT) markEmptyValue(own, key);
    }
    return inherited ? this.#merge(inherited, own, mergeOffset) : own;
  }

  /** A Map compares objects by identity, so equal whole floats and bytes must be one object. */
  #intern(key: Value): Value {
    if (!(key instanceof WholeFloat || key instanceof Uint8Array)) return key;
    const text = pythonRepr(key);
    const known = this.#objectKeys.get(text) ?? key;
    this.#objectKeys.set(text, known);
    return known;
  }

  #checkKey(dict: Dict, key: Value, offset: number): void {
    if (Array.isArray(key) || isDict(key)) {
      this.#fail("a list or mapping can't be a key; if this is text such as '{{ … }}', quote it", offset);
    }
    if (hasKey(dict, key)) {
      this.#fail(`found conflicting ID ${pythonRepr(key)}: a duplicate key; rename or remove one`, offset);
    }
  }

  #mergeSources(value: Value, offset: number): Dict[] {
    const sources = Array.isArray(value) ? value.toReversed() : [value];
    if (sources.every(isDict)) return sources;
    return this.#fail("'<<' needs a mapping or a list of mappings to merge", offset);
  }

  /** As in Salt, inherited keys come first, and two sources may share only keys that are overridden. */
  #merge(inherited: Dict[], own: Dict, offset: number): Dict {
    const merged: Dict = new Map();
    for (const source of [...inherited, own]) {
      for (const [key, value] of source) {
        if (source !== own && hasKey(own, key)) continue;
        this.#checkKey(merged, key, offset);
        merged.set(key, value);
        if (isEmptyValue(source, key)) markEmptyValue(merged, key);
      }
    }
    return merged;
  }

  #fail(reason: string, offset = this.#offset): never {
    throw YamlError.at(this.#source, offset, reason);
  }
}

function isBare(event: NodeEvent | undefined): event is ScalarEvent {
  return event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN && event.tagStart === ABSENT;
}

/** As in Python, `1` and `True` are one key, and `1.0` repeats either. */
function hasKey(dict: Dict, key: Value): boolean {
  if (dict.has(key)) return true;
  if (typeof key === "boolean") return dict.has(Number(key));
  if (key instanceof WholeFloat) return hasKey(dict, key.value);
  return (key === 0 || key === 1) && dict.has(key === 1);
}
