import { posix } from "node:path";
import { commaList, type ExecutionContext, withDefault } from "../../execution/index.ts";
import { absolutePath, joinLines, matching, readLines, writeHostFile } from "../../host/files/index.ts";
import { findProgram } from "../../host/programs/index.ts";
import { type Dict, dict } from "../../python/index.ts";

export const SYSTEM_EXPORTS = "/etc/exports";
export const exportsFile = withDefault(absolutePath, SYSTEM_EXPORTS);
export const hostsParam = matching("one host, network or pattern", /^[^\s()#"\\-][^\s()#"\\]*$/);
export const optionsParam = withDefault(commaList(matching("an option of exports(5)", /^[^\s()#"\\]+$/)), []);

export interface Client {
  readonly hosts: string;
  readonly options: readonly string[];
}

export function describeClients(clients: readonly Client[]): Dict[] {
  return clients.map(({ hosts, options }) => dict({ hosts, options: [...options] }));
}

/** A logical line of exports(5). A comment or a blank one has no path. */
interface Entry {
  readonly text: string;
  readonly path?: string;
  readonly clients: Client[];
}

const tidy = (path: string) => posix.resolve("/", path);

function parseEntry(text: string): Entry {
  const [first, ...words] = text.replaceAll("\\\n", " ").match(/#.*|(?:"[^"]*"|\S)+/gs) ?? [];
  if (first === undefined || first.startsWith("#")) return { text, clients: [] };
  const path = first
    .replaceAll('"', "")
    .replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
  const clients: Client[] = [];
  let defaults: string[] = [];
  for (const word of words.filter((each) => !each.startsWith("#"))) {
    const [hosts = "", options = ""] = word.split(/[()]/);
    if (word.startsWith("-")) defaults = word.slice(1).split(",");
    else clients.push({ hosts: hosts || "*", options: [...defaults, ...options.split(",").filter(Boolean)] });
  }
  return { text, path: tidy(path), clients };
}

function formatEntry(path: string, clients: readonly Client[]): string {
  const escaped = path.replace(
    /[ \t\r\n"#\\]/g,
    (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  return [
    escaped,
    ...clients.map(({ hosts, options }) => (options.length > 0 ? `${hosts}(${options})` : hosts)),
  ].join(" ");
}

/** An exports file. An edit touches only the lines of its path. */
export class Exports {
  readonly #file: string;
  readonly #entries: Entry[];

  private constructor(file: string, entries: Entry[]) {
    this.#file = file;
    this.#entries = entries;
  }

  static async read(file: string): Promise<Exports> {
    const lines = await readLines(file);
    return new Exports(
      file,
      lines.length === 0
        ? []
        : lines
            .join("\n")
            .split(/(?<!^[^#\n]*\\)\n/m)
            .map(parseEntry),
    );
  }

  paths(): string[] {
    return [...new Set(this.#entries.flatMap(({ path }) => path ?? []))];
  }

  clientsOf(path: string): Client[] | undefined {
    const entries = this.#entries.filter((entry) => entry.path === tidy(path));
    return entries.length > 0 ? entries.flatMap(({ clients }) => clients) : undefined;
  }

  /** Writes the file as it was read, but with these clients for `path`, or with no such export. */
  write(path: string, clients: readonly Client[] | undefined): Promise<void> {
    const isOwn = (entry: Entry) => entry.path === tidy(path);
    const lines = this.#entries.filter((entry) => !isOwn(entry)).map(({ text }) => text);
    const at = this.#entries.findIndex(isOwn);
    if (clients) lines.splice(at < 0 ? lines.length : at, 0, formatEntry(path, clients));
    return writeHostFile(this.#file, joinLines(lines));
  }

  restore(): Promise<void> {
    return writeHostFile(this.#file, joinLines(this.#entries.map(({ text }) => text)));
  }
}

/** Finds exportfs at once, so that nothing is written on a host that lacks it. */
export function reloader(context: ExecutionContext) {
  const argv = [findProgram(["exportfs"], "the NFS server"), "-r"];
  return () => context.run({ argv });
}
