import { runTool, toolFailure, tryTool } from "../system/index.ts";
import {
  type Offer,
  type PackageManager,
  refuseForeignSettings,
  type Selection,
  switches,
  type ToolSettings,
  type Versions,
} from "./manager.ts";
import { LISTING, newestOf, Rpm, splitArch } from "./rpm.ts";

const UPDATES_AVAILABLE = 100;

/** dnf 4 and 5. */
export class Dnf extends Rpm implements PackageManager {
  readonly tool: "dnf" | "yum" = "dnf";
  readonly repositoryPaths = ["/etc/yum.repos.d"];

  /** Only `list` heeds the repositories' priorities. It leaves out what is no newer than the installed. */
  async offers(names: readonly string[], settings: ToolSettings): Promise<Map<string, Offer>> {
    const found: Versions = names.length > 0 ? await this.allVersions(names, settings) : new Map();
    if (found.size === 0) return new Map();
    const best = newestOf(await this.listAvailable(names, settings));
    const installed = newestOf((await this.inventory()).installed);
    return new Map(
      Array.from(found, ([name, versions]) => [
        name,
        { candidate: best.get(name) ?? installed.get(name), versions },
      ]),
    );
  }

  /** Unlike `repoquery`, `check-update` heeds priorities and version locks. */
  async upgrades(settings: ToolSettings): Promise<Map<string, string>> {
    const { stdout } = await this.#checkUpdate([], settings);
    return newestOf(this.#readTable(stdout.replace(/^Obsoleting packages.*/ims, "")));
  }

  async unneeded(): Promise<string[]> {
    return [...(await this.allVersions(["--unneeded"], {})).keys()];
  }

  async held(): Promise<string[]> {
    const locks = (await this.lockList()).matchAll(/^(?:Package name: (\S+)|([^!\s]\S*)-\d+:\S+)$/gm);
    return Array.from(locks, ([, ofDnf5, ofDnf4 = ""]) => ofDnf5 ?? ofDnf4);
  }

  async refresh(settings: ToolSettings & { cache_valid_time?: number }): Promise<boolean | null> {
    const age = settings.cache_valid_time;
    const expiry = age || this.tool === "yum" ? `--setopt=*.metadata_expire=${age ?? 0}` : "--refresh";
    return (await this.#checkUpdate([expiry], settings)).retcode === UPDATES_AVAILABLE || null;
  }

  async install(selections: readonly Selection[], settings: ToolSettings): Promise<void> {
    const verb = settings.only_upgrade ? "upgrade" : "install";
    await this.transact(settings.reinstall ? "reinstall" : verb, selections.map(specOf), settings);
  }

  remove(selections: readonly Selection[]): Promise<void> {
    return this.transact("remove", selections.map(specOf), {});
  }

  upgrade(names: readonly string[], settings: ToolSettings): Promise<void> {
    return this.transact(settings.allow_downgrades ? "distro-sync" : "upgrade", names, settings);
  }

  autoremove(): Promise<void> {
    return this.transact("autoremove", [], {});
  }

  async setHeld(name: string, held: boolean): Promise<void> {
    await runTool(this.runner, [this.tool, "-q", "-y", "versionlock", held ? "add" : "delete", name]);
  }

  /** Without the versionlock plugin the command is unknown, and nothing can be held. */
  protected async lockList(): Promise<string> {
    return (await tryTool(this.runner, [this.tool, "-q", "versionlock", "list"])).stdout;
  }

  protected async transact(verb: string, specs: readonly string[], settings: ToolSettings): Promise<void> {
    const options = [...this.options(settings), ...switches({ "--downloadonly": settings.downloadonly })];
    await runTool(this.runner, [this.tool, "-y", verb, ...options, ...specs], { streamed: true });
  }

  protected async allVersions(words: readonly string[], settings: ToolSettings): Promise<Versions> {
    const argv = [
      "dnf",
      "-q",
      "-y",
      "repoquery",
      ...this.options(settings),
      "--queryformat",
      LISTING,
      ...words,
    ];
    return this.readListing(await runTool(this.runner, argv));
  }

  protected async listAvailable(words: readonly string[], settings: ToolSettings): Promise<Versions> {
    const which = this.tool === "yum" ? "available" : "--available";
    const result = await tryTool(this.runner, [
      this.tool,
      "-q",
      "-y",
      "list",
      ...this.options(settings),
      which,
      ...words,
    ]);
    if (result.retcode !== 0 && !/No matching packages/i.test(result.stderr + result.stdout))
      throw toolFailure(this.tool, result);
    return this.#readTable(result.stdout);
  }

  protected options(settings: ToolSettings): string[] {
    refuseForeignSettings(this.tool, settings);
    const { fromrepo, install_recommends: recommends, disableexcludes: excludes } = settings;
    return [
      ...(fromrepo ? ["*"] : (settings.disablerepo ?? [])).map((repo) => `--disablerepo=${repo}`),
      ...(fromrepo ? [fromrepo] : (settings.enablerepo ?? [])).map((repo) => `--enablerepo=${repo}`),
      ...(settings.setopt ?? []).map((option) => `--setopt=${option}`),
      ...switches({
        [`--disableexcludes=${excludes}`]: excludes && this.tool === "yum",
        // dnf 4's word for every repository is `all`, and dnf 5's is `*`.
        [`--setopt=disable_excludes=${excludes === "all" ? "all,*" : excludes}`]:
          excludes && this.tool === "dnf",
        [`--setopt=install_weak_deps=${recommends}`]: recommends !== undefined && this.tool === "dnf",
        "--nogpgcheck": settings.skip_verify,
      }),
    ];
  }

  async #checkUpdate(words: readonly string[], settings: ToolSettings) {
    const result = await tryTool(this.runner, [
      this.tool,
      "-q",
      "-y",
      ...words,
      ...this.options(settings),
      "check-update",
    ]);
    if (result.retcode !== 0 && result.retcode !== UPDATES_AVAILABLE) throw toolFailure(this.tool, result);
    return result;
  }

  /** Rows of `name.arch version repository`, which yum wraps when they are long. */
  #readTable(output: string): Versions {
    return this.versionsOf(
      Array.from(output.matchAll(/^(\S+)\.(\w+)\s+(\S+-\S+)\s+\S+ *$/gm), (row) => row.slice(1)),
    );
  }
}

export function specOf({ name, version, path }: Selection): string {
  if (path || !version) return path ?? name;
  const [bare, arch] = splitArch(name);
  return `${bare}-${version}${arch}`;
}
