import { ExecutionError } from "../../execution/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { type CommandRunner, outputLines, runTool, tryTool } from "../system/index.ts";
import { addVersion, type Inventory, type Selection, type Versions } from "./manager.ts";
import { isoSeconds, recordFormat } from "./records.ts";
import { compareRpm } from "./versions.ts";

/** rpm and `dnf repoquery` both understand it. */
export const LISTING = "%{name} %{arch} %{epoch} %{version} %{release}\n";
const DETAILS = recordFormat({
  name: "%{name}",
  arch: "%{arch}",
  epoch: "%{epoch}",
  version: "%{version}",
  release: "%{release}",
  vendor: "%{vendor}",
  packager: "%{packager}",
  group: "%{group}",
  license: "%{license}",
  size: "%{size}",
  url: "%{url}",
  source: "%{sourcerpm}",
  build_host: "%{buildhost}",
  summary: "%{summary}",
  description: "%{description}",
  built: "%{buildtime}",
  installed: "%{installtime}",
});
const ARCH_SUFFIX = /\.(i[3-6]86|x86_64|aarch64|armv7hl|ppc64le|s390x?|riscv64)$/;

/** A name such as `zlib.i686`, as `zlib` and `.i686`. */
export function splitArch(name: string): [string, string] {
  return [name.replace(ARCH_SUFFIX, ""), ARCH_SUFFIX.exec(name)?.[0] ?? ""];
}

/** Reads rpm's database. */
export class Rpm {
  readonly compare = compareRpm;
  readonly databasePaths = ["Packages", "Packages.db", "rpmdb.sqlite", "rpmdb.sqlite-wal"].flatMap((name) => [
    `/var/lib/rpm/${name}`,
    `/usr/lib/sysimage/rpm/${name}`,
  ]);
  protected readonly runner: CommandRunner;
  readonly #architecture: string;

  constructor(runner: CommandRunner, architecture: string) {
    this.runner = runner;
    this.#architecture = architecture;
  }

  normalize(name: string): string {
    const suffix = [".noarch", `.${this.#architecture}`].find((known) => name.endsWith(known));
    return suffix ? name.slice(0, -suffix.length) : name;
  }

  async inventory(): Promise<Inventory> {
    const listing = await runTool(this.runner, ["rpm", "-qa", "--queryformat", LISTING]);
    return { installed: this.readListing(listing), removed: new Map() };
  }

  async isProvided(name: string): Promise<boolean> {
    return (await tryTool(this.runner, ["rpm", "-q", "--whatprovides", name])).retcode === 0;
  }

  async owner(path: string): Promise<string> {
    const result = await tryTool(this.runner, ["rpm", "-qf", "--queryformat", "%{name}\n", "--", path]);
    return result.retcode === 0 ? outputLines(result.stdout).join(", ") : "";
  }

  async files(name: string): Promise<string[]> {
    return outputLines(await runTool(this.runner, ["rpm", "-ql", name])).filter((line) =>
      line.startsWith("/"),
    );
  }

  async info(names: readonly string[]): Promise<Map<string, Dict>> {
    const output = await runTool(this.runner, ["rpm", "-qa", "--queryformat", DETAILS.format, ...names]);
    const found = new Map<string, Dict>();
    for (const { built, installed, ...entry } of DETAILS.parse(output)) {
      const dates = dict({
        build_date: isoSeconds(Number(built)),
        build_date_time_t: Number(built),
        install_date: isoSeconds(Number(installed)),
        install_date_time_t: Number(installed),
      });
      const fields = Object.entries(entry).filter(([, value]) => value !== "(none)");
      found.set(this.#nameOf(entry.name, entry.arch), new Map([...fields, ...dates]));
    }
    return found;
  }

  async inspect(path: string): Promise<Required<Selection>> {
    const [entry] = this.readListing(
      await runTool(this.runner, ["rpm", "-qp", "--queryformat", LISTING, path]),
    );
    if (!entry) throw new ExecutionError(`${path} is not a binary package.`);
    return { name: entry[0], version: entry[1].join(), path };
  }

  /** From rows of a name, an architecture and a version. */
  protected versionsOf(rows: Iterable<readonly (string | undefined)[]>): Versions {
    const found: Versions = new Map();
    for (const [name = "", arch = "", version] of rows) {
      if (!version || arch === "src") continue;
      addVersion(found, this.#nameOf(name, arch), version.replace(/^(0|\(none\))?:/, ""), compareRpm);
    }
    return found;
  }

  protected readListing(output: string): Versions {
    const rows = outputLines(output).map((line) => line.split(" "));
    return this.versionsOf(
      rows.map(([name, arch, epoch, version, release]) => [
        name,
        arch,
        release && `${epoch}:${version}-${release}`,
      ]),
    );
  }

  #nameOf(name: string, arch: string): string {
    return arch === "(none)" ? name : this.normalize(`${name}.${arch}`);
  }
}

export function newestOf(found: Versions): Map<string, string> {
  return new Map(Array.from(found, ([name, versions]) => [name, versions.at(-1) ?? ""]));
}
