import { statSync } from "node:fs";
import { type Dict, dict } from "../../python/index.ts";
import {
  type CommandRunner,
  outputLines,
  runTool,
  toolFailure,
  tryTool,
  wordsByLine,
} from "../system/index.ts";
import { addVersion, type Inventory, type Selection } from "./manager.ts";
import { isoSeconds, recordFormat } from "./records.ts";
import { compareDebian } from "./versions.ts";

function dpkgFormat<Key extends string>(fields: Record<Key, string>) {
  const entries = Object.entries(fields).map(([key, field]) => [key, `\${${field}}`]);
  return recordFormat(Object.fromEntries(entries) as Record<Key, string>);
}

const identity = { name: "Package", version: "Version", arch: "Architecture" };
const LISTING = dpkgFormat({ ...identity, status: "Status", provides: "Provides" });
const DETAILS = dpkgFormat({
  ...identity,
  status: "Status",
  packager: "Maintainer",
  summary: "binary:Summary",
  source: "source:Package",
  group: "Section",
  installed_size: "Installed-Size",
  vendor: "Origin",
  url: "Homepage",
  description: "Description",
});

/** A package that is only unpacked or half configured doesn't count, so a later run finishes it. */
function isInstalled({ status }: { status: string }): boolean {
  return / (installed|triggers-\w+)$/.test(status);
}

/** Reads dpkg's database. */
export class Dpkg {
  protected readonly runner: CommandRunner;
  readonly #architecture: string;

  constructor(runner: CommandRunner, architecture: string) {
    this.runner = runner;
    this.#architecture = architecture;
  }

  normalize(name: string): string {
    const [bare = name, arch] = name.split(":");
    return arch === this.#architecture || arch === "all" || arch === "any" ? bare : name;
  }

  async inventory(): Promise<Inventory> {
    const inventory: Inventory = { installed: new Map(), removed: new Map() };
    for (const entry of await this.#listing()) {
      if (entry.status.endsWith(" not-installed")) continue;
      const versions = isInstalled(entry) ? inventory.installed : inventory.removed;
      addVersion(versions, this.#nameOf(entry), entry.version, compareDebian);
    }
    return inventory;
  }

  async isProvided(name: string): Promise<boolean> {
    const provides = (list: string) => list.split(", ").some((item) => item.split(" ")[0] === name);
    return (await this.#listing()).some((entry) => isInstalled(entry) && provides(entry.provides));
  }

  async held(): Promise<string[]> {
    const entries = await this.#listing();
    return entries.filter(({ status }) => status.startsWith("hold ")).map((entry) => this.#nameOf(entry));
  }

  /** Names by what dpkg is to do with them. */
  async selections(pattern: string): Promise<Map<string, string[]>> {
    const found = new Map<string, string[]>();
    for (const [name = "", state = ""] of wordsByLine(
      await runTool(this.runner, ["dpkg", "--get-selections", "--", pattern]),
    )) {
      found.set(state, [...(found.get(state) ?? []), name]);
    }
    return found;
  }

  /** Those that dpkg was unpacking when it was interrupted. */
  protected async halfUnpacked(): Promise<string[]> {
    const entries = await this.#listing();
    return entries
      .filter(({ status }) => /reinstreq|half-installed/.test(status))
      .map((entry) => this.#nameOf(entry));
  }

  async owner(path: string): Promise<string> {
    const literal = path.replace(/[*?[\\]/g, "\\$&");
    const { stdout } = await tryTool(this.runner, ["dpkg-query", "--search", "--", literal]);
    const line = outputLines(stdout).find((found) => !/^(local )?diversion /.test(found)) ?? "";
    return line.split(": ")[0]?.replace(/:[\w-]+/g, "") ?? "";
  }

  async files(name: string): Promise<string[]> {
    const listed = await runTool(this.runner, ["dpkg-query", "--listfiles", "--", name]);
    return outputLines(listed).filter((line) => line.startsWith("/"));
  }

  async info(names: readonly string[]): Promise<Map<string, Dict>> {
    const result = await tryTool(this.runner, ["dpkg-query", "-W", "-f", DETAILS.format, "--", ...names]);
    if (result.retcode > 1) throw toolFailure("dpkg-query", result);
    const found = new Map<string, Dict>();
    for (const entry of DETAILS.parse(result.stdout).filter(isInstalled)) {
      const fields = Object.entries(entry).filter(([key, value]) => key !== "status" && value !== "");
      found.set(this.#nameOf(entry), new Map([...fields, ...installDate(entry)]));
    }
    return found;
  }

  async inspect(path: string): Promise<Required<Selection>> {
    const output = await runTool(this.runner, ["dpkg-deb", `--showformat=${LISTING.format}`, "--show", path]);
    const [entry = { name: "", arch: "all", version: "" }] = LISTING.parse(output);
    return { name: this.#nameOf(entry), version: entry.version, path };
  }

  #nameOf({ name, arch }: { name: string; arch: string }): string {
    return this.normalize(`${name}:${arch || "all"}`);
  }

  async #listing() {
    return LISTING.parse(await runTool(this.runner, ["dpkg-query", "-W", "-f", LISTING.format]));
  }
}

/** dpkg records no date, but it rewrites a package's list of files on each installation. */
function installDate({ name, arch }: { name: string; arch: string }): Dict {
  for (const stem of [`${name}:${arch}`, name]) {
    const stats = statSync(`/var/lib/dpkg/info/${stem}.list`, { throwIfNoEntry: false });
    if (!stats) continue;
    const seconds = Math.floor(stats.mtimeMs / 1000);
    return dict({ install_date: isoSeconds(seconds), install_date_time_t: seconds });
  }
  return dict();
}
