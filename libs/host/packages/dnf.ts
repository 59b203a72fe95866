import { ExecutionError } from "../../execution/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { type CommandRunner, outputLines, runTool, toolFailure, tryTool } from "../system/index.ts";
import {
  addVersion,
  type Inventory,
  type Offer,
  type PackageManager,
  refuseSettings,
  type Selection,
  switches,
  type ToolSettings,
  type Versions,
} from "./manager.ts";
import { isoSeconds, recordFormat } from "./records.ts";
import { compareRpm } from "./versions.ts";

/** rpm and `dnf repoquery` both understand it. */
const LISTING = "%{name} %{arch} %{epoch} %{version} %{release}\n";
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
const UPDATES_AVAILABLE = 100;
const ARCH_SUFFIX = /\.(i[3-6]86|x86_64|aarch64|armv7hl|ppc64le|s390x?|riscv64)$/;

export class Dnf implements PackageManager {
  readonly tool = "dnf";
  readonly compare = compareRpm;
  readonly databasePaths = ["Packages", "rpmdb.sqlite", "rpmdb.sqlite-wal"].map(
    (name) => `/var/lib/rpm/${name}`,
  );
  readonly repositoryPaths = ["/etc/yum.repos.d"];
  readonly #runner: CommandRunner;
  readonly #architecture: string;

  constructor(runner: CommandRunner, architecture: string) {
    this.#runner = runner;
    this.#architecture = architecture;
  }

  normalize(name: string): string {
    const suffix = [".noarch", `.${this.#architecture}`].find((known) => name.endsWith(known));
    return suffix ? name.slice(0, -suffix.length) : name;
  }

  async inventory(): Promise<Inventory> {
    const listing = await runTool(this.#runner, ["rpm", "-qa", "--queryformat", LISTING]);
    return { installed: this.#readListing(listing), removed: new Map() };
  }

  async isProvided(name: string): Promise<boolean> {
    return (await tryTool(this.#runner, ["rpm", "-q", "--whatprovides", name])).retcode === 0;
  }

  async offers(names: readonly string[], settings: ToolSettings): Promise<Map<string, Offer>> {
    const found: Versions = names.length > 0 ? await this.#repoquery(names, settings) : new Map();
    return new Map(Array.from(found, ([name, versions]) => [name, { candidate: versions.at(-1), versions }]));
  }

  async upgrades(settings: ToolSettings): Promise<Map<string, string>> {
    const found = await this.#repoquery(["--upgrades"], settings);
    return new Map(Array.from(found, ([name, versions]) => [name, versions.at(-1) ?? ""]));
  }

  async unneeded(): Promise<string[]> {
    return [...(await this.#repoquery(["--unneeded"], {})).keys()];
  }

  async held(): Promise<string[]> {
    // Without the versionlock plugin the command is unknown, and nothing can be held.
    const { stdout } = await tryTool(this.#runner, ["dnf", "-q", "versionlock", "list"]);
    const locks = stdout.matchAll(/^(?:Package name: (\S+)|([^!\s]\S*)-\d+:\S+)$/gm);
    return Array.from(locks, ([, ofDnf5, ofDnf4 = ""]) => ofDnf5 ?? ofDnf4);
  }

  async owner(path: string): Promise<string> {
    const result = await tryTool(this.#runner, ["rpm", "-qf", "--queryformat", "%{name}\n", "--", path]);
    return result.retcode === 0 ? outputLines(result.stdout).join(", ") : "";
  }

  async files(name: string): Promise<string[]> {
    return outputLines(await runTool(this.#runner, ["rpm", "-ql", name])).filter((line) =>
      line.startsWith("/"),
    );
  }

  async info(names: readonly string[]): Promise<Map<string, Dict>> {
    const output = await runTool(this.#runner, ["rpm", "-qa", "--queryformat", DETAILS.format, ...names]);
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
    const [entry] = this.#readListing(
      await runTool(this.#runner, ["rpm", "-qp", "--queryformat", LISTING, path]),
    );
    if (!entry) throw new ExecutionError(`${path} is not a binary package.`);
    return { name: entry[0], version: entry[1].join(), path };
  }

  async refresh(settings: ToolSettings & { cache_valid_time?: number }): Promise<boolean | null> {
    const age = settings.cache_valid_time;
    const expiry = age ? `--setopt=*.metadata_expire=${age}` : "--refresh";
    const result = await tryTool(this.#runner, [
      "dnf",
      "-q",
      "-y",
      expiry,
      ...options(settings),
      "check-update",
    ]);
    if (result.retcode === UPDATES_AVAILABLE) return true;
    if (result.retcode !== 0) throw toolFailure("dnf", result);
    return null;
  }

  async install(selections: readonly Selection[], settings: ToolSettings): Promise<void> {
    const verb = settings.only_upgrade ? "upgrade" : "install";
    await this.#transact(settings.reinstall ? "reinstall" : verb, selections.map(specOf), settings);
  }

  remove(selections: readonly Selection[]): Promise<void> {
    return this.#transact("remove", selections.map(specOf), {});
  }

  upgrade(names: readonly string[], settings: ToolSettings): Promise<void> {
    return this.#transact(settings.allow_downgrades ? "distro-sync" : "upgrade", names, settings);
  }

  autoremove(): Promise<void> {
    return this.#transact("autoremove", [], {});
  }

  async setHeld(name: string, held: boolean): Promise<void> {
    await runTool(this.#runner, ["dnf", "-q", "-y", "versionlock", held ? "add" : "delete", name]);
  }

  async #transact(verb: string, specs: readonly string[], settings: ToolSettings): Promise<void> {
    await runTool(this.#runner, ["dnf", "-y", verb, ...options(settings), ...specs], { streamed: true });
  }

  async #repoquery(words: readonly string[], settings: ToolSettings): Promise<Versions> {
    const argv = ["dnf", "-q", "-y", "repoquery", ...options(settings), "--queryformat", LISTING, ...words];
    return this.#readListing(await runTool(this.#runner, argv));
  }

  #nameOf(name: string, arch: string): string {
    return arch === "(none)" ? name : this.normalize(`${name}.${arch}`);
  }

  #readListing(output: string): Versions {
    const found: Versions = new Map();
    for (const line of outputLines(output)) {
      const [name = "", arch = "", epoch = "", version, release] = line.split(" ");
      if (release === undefined || arch === "src") continue;
      const prefix = Number(epoch) > 0 ? `${epoch}:` : "";
      addVersion(found, this.#nameOf(name, arch), `${prefix}${version}-${release}`, compareRpm);
    }
    return found;
  }
}

function specOf({ name, version, path }: Selection): string {
  if (path || !version) return path ?? name;
  return `${name.replace(ARCH_SUFFIX, "")}-${version}${ARCH_SUFFIX.exec(name)?.[0] ?? ""}`;
}

function options(settings: ToolSettings): string[] {
  refuseSettings("dnf", settings, ["force_conf_new", "force_yes"]);
  const { fromrepo, install_recommends: recommends, disableexcludes } = settings;
  return [
    ...(fromrepo ? ["*"] : (settings.disablerepo ?? [])).map((repo) => `--disablerepo=${repo}`),
    ...(fromrepo ? [fromrepo] : (settings.enablerepo ?? [])).map((repo) => `--enablerepo=${repo}`),
    ...(settings.setopt ?? []).map((option) => `--setopt=${option}`),
    ...switches({
      [`--disableexcludes=${disableexcludes}`]: disableexcludes,
      [`--setopt=install_weak_deps=${recommends}`]: recommends !== undefined,
      "--nogpgcheck": settings.skip_verify,
      "--downloadonly": settings.downloadonly,
    }),
  ];
}
