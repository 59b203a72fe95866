import { isDict, type Value } from "../python/index.ts";
import { loadYaml } from "../yaml/index.ts";
import { toValue } from "./values/export.ts";
import { type Item, TemplateObject } from "./values/item.ts";
import { str } from "./values/print.ts";

/** Text that can be no more than one scalar, or a part of one, wherever it stands in YAML. */
const INERT = /^(|[\w/][\w./@+-]*|-\d[\d.]*)$/;
const SERIALIZER = /^(json|tojson|yaml|yaml_(encode|dquote|squote)|dict_to_sls_yaml_params)$/;
/** These change how a text is laid out, and not what it says. */
const LAYOUT = /^(indent|trim|safe|string)$/;
const TOKEN = /tok[\da-f]{32}\d+x/g;
const QUOTED_TOKEN = /(["'])(tok[\da-f]{32}\d+x)\1/g;

interface Printed {
  readonly text: string;
  /** What it stands for where it is a whole scalar with no quotes. */
  readonly value: (() => Value) | undefined;
}

/**
 * Keeps what one render prints from adding YAML. The render's result has a token in place of each such text, and
 * `restore` puts the texts back once it is parsed. The template itself sees only real texts.
 */
export class PrintGuard {
  /** Random, so that no data can name a token. */
  readonly #prefix = `tok${crypto.randomUUID().replaceAll("-", "")}`;
  /** By token. */
  readonly #printed = new Map<string, Printed>();
  /** The output of each macro, block and template, with its form that has tokens. */
  readonly #composed = new Map<string, string>();
  /** The texts that stand for a value: a printed list or dict, or what a serializer gave. */
  readonly #values = new Map<string, () => Value>();
  /** The tokens that fill a pair of quotes. */
  readonly #quoted = new Set<string>();

  /** The form in which a printed text enters the result. */
  shield(text: string): string {
    const composed = this.#composed.get(text);
    if (composed !== undefined) return composed;
    if (INERT.test(text)) return text;
    const token = `${this.#prefix}${this.#printed.size}x`;
    this.#printed.set(token, { text, value: this.#values.get(text) });
    return token;
  }

  noteComposed(text: string, shielded: string): void {
    this.#composed.set(text, shielded);
    for (const [, , token = ""] of shielded.matchAll(QUOTED_TOKEN)) this.#quoted.add(token);
  }

  notePrinted(item: Item, text: string): void {
    if (!Array.isArray(item) && !(item instanceof Map)) return;
    const value = toValue(item);
    this.#values.set(text, () => value);
  }

  /** Applies a filter, and keeps track of what its result is. */
  filter(name: string, subject: Item, apply: (subject: Item) => Item): Item {
    const given = subject instanceof TemplateObject && subject.text ? str(subject) : subject;
    const composed = typeof given === "string" ? this.#composed.get(given) : undefined;
    if (name === "load_yaml" && composed !== undefined) return this.restore(apply(composed) as Value);
    const result = apply(subject);
    if (typeof result !== "string") return result;
    if (SERIALIZER.test(name)) this.#values.set(result, () => loadYaml(result));
    if (!LAYOUT.test(name) || typeof given !== "string") return result;
    const value = this.#values.get(given);
    if (value) this.#values.set(result, value);
    if (composed !== undefined) this.noteComposed(result, String(apply(composed)));
    return result;
  }

  restore(data: Value): Value {
    if (Array.isArray(data)) return data.map((member) => this.restore(member));
    if (isDict(data))
      return new Map(Array.from(data, ([key, member]) => [this.#restoreKey(key), this.restore(member)]));
    const value = typeof data === "string" && !this.#quoted.has(data) && this.#printed.get(data)?.value;
    return value ? value() : this.#withTexts(data);
  }

  /** A key can't be a list or a dict. */
  #restoreKey(key: Value): Value {
    const restored = this.restore(key);
    return Array.isArray(restored) || isDict(restored) ? this.#withTexts(key) : restored;
  }

  #withTexts(data: Value): Value {
    if (typeof data !== "string") return data;
    return data.replace(TOKEN, (token) => this.#printed.get(token)?.text ?? token);
  }
}
