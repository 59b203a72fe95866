import { dirname } from "node:path";
import { ExecutionError, NotThereError, withDefault } from "../../execution/index.ts";
import {
  isDirectory,
  matching,
  readBounded,
  splitLines,
  statOf,
  writeHostFile,
} from "../../host/files/index.ts";
import { toText } from "../../host/system/index.ts";
import { type Dict, dict, isDict, pythonStr, type Value } from "../../python/index.ts";

export const separator = withDefault(matching("a separator, such as =", /^[^\r\n\0]+$/), "=");

/** An option with its continuation lines, or any other line. */
interface Item {
  lines: string[];
  readonly key?: string;
}

/** The options before the first heading are the section `""`. A name may head several parts. */
interface Part {
  readonly name: string;
  readonly heading: string[];
  items: Item[];
}

const HEADING = /^\s*\[(.+?)\]\s*([#;].*)?$/;
const COMMENT = /^\s*[#;]/;
const indentOf = (line = "") => /^\s*/.exec(line)?.[0] ?? "";
const isBlank = ({ lines }: Item) => lines[0]?.trim() === "";

/** An INI file, edited so that each line that an edit doesn't concern stays as written. */
export class IniFile {
  readonly #separator: string;
  readonly #original: string;
  #parts: Part[] = [{ name: "", heading: [], items: [] }];
  #isEdited = false;

  constructor(content: string, separator: string) {
    this.#separator = separator;
    this.#original = content;
    for (const line of splitLines(content.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n"))) {
      const items = this.#parts.at(-1)?.items ?? [];
      const last = items.at(-1);
      const name = HEADING.exec(line)?.[1];
      const isText = line.trim() !== "" && !COMMENT.test(line);
      const continues = isText && last?.key && indentOf(line).length > indentOf(last.lines[0]).length;
      if (name) this.#parts.push({ name, heading: [line], items: [] });
      else if (continues) last.lines.push(line);
      else items.push({ lines: [line], key: isText ? this.#split(line).key : undefined });
    }
  }

  sections(): string[] {
    return [...new Set(this.#parts.slice(1).map(({ name }) => name))];
  }

  /** Of an option that is given twice, the last counts. */
  options(section: string): Map<string, string> {
    return new Map(
      this.#items(section).flatMap(({ key, lines: [first = "", ...rest] }) =>
        key ? [[key, [this.#split(first).value, ...rest].join("\n")] as const] : [],
      ),
    );
  }

  /** Takes options, and sections of options. Gives `before` and `after` for each that changed. */
  update(wanted: Dict): Dict {
    const changes: Dict = new Map();
    for (const [key, value] of wanted) {
      const name = pythonStr(key);
      const change = isDict(value) ? this.#updateSection(name, value) : this.#set("", name, value);
      if (change.size > 0) changes.set(name, change);
    }
    return changes;
  }

  /** Gives the value that it had. */
  removeOption(section: string, key: string): string | undefined {
    const old = this.options(section).get(key);
    for (const part of this.#partsOf(section)) part.items = part.items.filter((item) => item.key !== key);
    this.#isEdited ||= old !== undefined;
    return old;
  }

  /** Gives the options that it had. */
  removeSection(section: string): Map<string, string> | undefined {
    if (!this.sections().includes(section)) return undefined;
    const old = this.options(section);
    this.#parts = this.#parts.filter(({ name }) => name !== section);
    this.#isEdited = true;
    return old;
  }

  toString(): string {
    if (!this.#isEdited) return this.#original;
    const end = this.#original.includes("\r\n") ? "\r\n" : "\n";
    const lines = this.#parts.flatMap(({ heading, items }) => [
      ...heading,
      ...items.flatMap((item) => item.lines),
    ]);
    return (this.#original.startsWith("\uFEFF") ? "\uFEFF" : "") + lines.map((line) => line + end).join("");
  }

  #partsOf(section: string): Part[] {
    return this.#parts.filter(({ name }) => name === section);
  }

  #items(section: string): Item[] {
    return this.#partsOf(section).flatMap(({ items }) => items);
  }

  /** `lead` is all that comes before the value. */
  #split(line: string): { key?: string; lead: string; value: string } {
    const start = indentOf(line).length;
    const mark = this.#separator.trim();
    const at = mark ? line.indexOf(mark, start) : start + line.slice(start).search(/\s/);
    if (at <= start) return { lead: line, value: "" };
    const rest = line.slice(at + mark.length).trimStart();
    return {
      key: line.slice(start, at).trim(),
      lead: line.slice(0, line.length - rest.length),
      value: rest.trimEnd(),
    };
  }

  #updateSection(name: string, options: Dict): Dict {
    const isNew = this.#partsOf(name).length === 0;
    if (isNew) this.#addSection(name);
    const changes: Dict = new Map();
    for (const [key, value] of options) {
      const change = this.#set(name, pythonStr(key), value);
      if (change.size > 0) changes.set(pythonStr(key), change);
    }
    return isNew ? dict({ before: null, after: this.options(name) }) : changes;
  }

  #addSection(name: string): void {
    if (HEADING.exec(`[${name}]`)?.[1] !== name)
      throw new ExecutionError(`'${name}' can't be the name of a section.`);
    const { heading = [], items = [] } = this.#parts.at(-1) ?? {};
    const last = items.at(-1);
    if (last ? !isBlank(last) : heading.length > 0) items.push({ lines: [""] });
    this.#parts.push({ name, heading: [`[${name}]`], items: [] });
    this.#isEdited = true;
  }

  #set(section: string, key: string, given: Value): Dict {
    if (isDict(given))
      throw new ExecutionError(`'${key}' is a mapping, and an INI file has no sections within sections.`);
    const valueLines = (value: string) =>
      value
        .split(/\r\n?|\n/)
        .map((line) => line.trim())
        .filter((line, at) => line || at === 0);
    const after = pythonStr(given);
    const [first = "", ...rest] = valueLines(after);
    const before = this.options(section).get(key);
    if (before !== undefined && valueLines(before).join("\n") === [first, ...rest].join("\n")) return dict();
    const item = this.#items(section).findLast((other) => other.key === key) ?? this.#addOption(section, key);
    const { lead, value } = this.#split(item.lines[0] ?? "");
    const space = value === "" && /^\s+\S+$/.test(lead.trimStart().slice(key.length)) ? " " : "";
    item.lines = [lead + space + first, ...rest.map((line) => `${indentOf(lead)}    ${line}`)];
    this.#isEdited = true;
    if (item.lines.some((line) => COMMENT.test(line) || HEADING.test(line)))
      throw new ExecutionError(`The value of '${key}' would be read back as a comment or a heading.`);
    return dict({ before: before ?? null, after });
  }

  /** It takes the place of a commented-out line for it, or else follows the section's last option. */
  #addOption(section: string, key: string): Item {
    const items = this.#partsOf(section).at(-1)?.items ?? [];
    const commented = items.findIndex(
      ({ lines: [line = ""] }, at) =>
        /^#[^\s#]/.test(line) && !indentOf(items[at + 1]?.lines[0]) && this.#split(line.slice(1)).key === key,
    );
    const lastOption = items.findLastIndex((item) => item.key);
    const at =
      commented >= 0
        ? commented
        : (lastOption >= 0 ? lastOption : items.findLastIndex((item) => !isBlank(item))) + 1;
    const neighbour = items.slice(0, at).findLast((item) => item.key) ?? items.find((item) => item.key);
    const mark = this.#separator.trim();
    const line = `${indentOf(neighbour?.lines[0])}${key}${mark ? ` ${mark} ` : this.#separator}`;
    if (/[\r\n]/.test(key) || COMMENT.test(line) || this.#split(line).key !== key)
      throw new ExecutionError(
        `'${key}' can't be the name of an option: it would be read back as something else.`,
      );
    const item = { key, lines: [line] };
    items.splice(at, commented >= 0 ? 1 : 0, item);
    return item;
  }
}

/** Runs `edit` on the file, a missing one being empty, and writes it if that changed it. */
export async function withIniFile<T>(
  { path, separator, test = false }: { path: string; separator: string; test?: boolean },
  edit: (file: IniFile) => T,
): Promise<T> {
  const before = statOf(path) ? toText(await readBounded(path)) : "";
  const file = new IniFile(before, separator);
  const outcome = edit(file);
  if (test || file.toString() === before) return outcome;
  if (!isDirectory(dirname(path)))
    throw new NotThereError(`Unable to write ${path}: its folder doesn't exist.`);
  await writeHostFile(path, file.toString());
  return outcome;
}
