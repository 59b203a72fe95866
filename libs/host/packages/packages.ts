import { readdirSync, statSync } from "node:fs";
import { copyFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { stampOf } from "../../fingerprint/index.ts";
import { type Dict, dict, pythonStr } from "../../python/index.ts";
import { which } from "../system/index.ts";
import { Apt } from "./apt.ts";
import { Dnf } from "./dnf.ts";
import { PACKAGE_FAMILIES } from "./families.ts";
import type { Inventory, PackageManager, Selection, ToolSettings, Versions } from "./manager.ts";
import type { PackageTarget } from "./targets.ts";
import { type MatchOptions, versionMatcher } from "./versions.ts";
import { Yum } from "./yum.ts";
import { Zypper } from "./zypper.ts";

/** What a change did, even when it failed part of the way. */
export interface Transaction {
  readonly changes: Dict;
  readonly error?: string;
}

type InstallSettings = ToolSettings & MatchOptions & { readonly update_holds?: boolean };

const INVENTORY = "pkg.inventory";
const REFRESHED = "pkg.refreshed";

/** This host's packages. With a state run's cache, it reads and refreshes no more often than it must. */
export class Packages {
  readonly manager: PackageManager;
  readonly #cache: Map<string, unknown>;

  constructor(context: Pick<ExecutionContext, "run" | "grains">, cache = new Map<string, unknown>()) {
    const grain = (name: string) => pythonStr(context.grains().get(name) ?? "");
    const family = grain("os_family");
    if (!PACKAGE_FAMILIES.includes(family)) {
      throw new ExecutionError(
        `Packages are managed with apt (os_family Debian), dnf or yum (RedHat), or zypper (Suse); this minion's os_family is '${family}'.`,
      );
    }
    this.manager = new (managerFor(family))(context, grain("osarch"));
    this.#cache = cache;
  }

  /** Read again only when the database has changed, as a `cmd.run` earlier in the run may have done. */
  async inventory(): Promise<Inventory> {
    const stamp = stampOfContents(this.manager.databasePaths);
    const known = this.#cache.get(INVENTORY) as { stamp: string; inventory: Inventory } | undefined;
    if (known?.stamp === stamp) return known.inventory;
    const inventory = await this.manager.inventory();
    this.#cache.set(INVENTORY, { stamp, inventory });
    return inventory;
  }

  normalize(targets: readonly PackageTarget[]): PackageTarget[] {
    return targets.map((target) => ({ ...target, name: this.manager.normalize(target.name) }));
  }

  async refreshOnce(settings: ToolSettings & { cache_valid_time?: number }): Promise<void> {
    const stamp = stampOfContents(this.manager.repositoryPaths);
    const known = this.#cache.get(REFRESHED);
    if (known === stamp) return;
    // Lists that are young enough still know nothing of a repository added since.
    const cache_valid_time = known === undefined ? settings.cache_valid_time : 0;
    await this.manager.refresh({ ...settings, cache_valid_time });
    this.#cache.set(REFRESHED, stamp);
  }

  noteRepositoryChange(): void {
    this.#cache.set(REFRESHED, "stale");
  }

  /** The installed versions that the target accepts. */
  async matching({ name, version }: PackageTarget, options: MatchOptions): Promise<string[]> {
    const accepts = version ? versionMatcher(version, this.manager.compare, options) : () => true;
    return ((await this.inventory()).installed.get(name) ?? []).filter(accepts);
  }

  /** Each package's candidate, where that is newer than all that is installed of it. */
  async newer(names: readonly string[], settings: ToolSettings): Promise<Map<string, string>> {
    const { installed } = await this.inventory();
    const newer = new Map<string, string>();
    for (const [name, { candidate }] of await this.manager.offers(names, settings)) {
      const versions = installed.get(name) ?? [];
      if (candidate && versions.every((have) => this.manager.compare(have, candidate) < 0)) {
        newer.set(name, candidate);
      }
    }
    return newer;
  }

  /** Turns each wildcard, range or `latest` into the best version on offer. */
  async select(targets: readonly PackageTarget[], settings: InstallSettings): Promise<Selection[]> {
    const pinned = targets.filter(({ version }) => version).map(({ name }) => name);
    const offers = await this.manager.offers(pinned, settings);
    return targets.map(({ name, version }) => {
      if (!version) return { name };
      const { candidate, versions = [] } = offers.get(name) ?? {};
      if (version === "latest") return { name, version: candidate };
      const accepts = versionMatcher(version, this.manager.compare, { ignore_epoch: settings.ignore_epoch });
      const fitting = versions.filter(accepts).sort(this.manager.compare);
      const chosen = fitting.find((offered) => offered === candidate) ?? fitting.at(-1);
      if (chosen) return { name, version: chosen };
      const wanted = `${name}${/^[<>=!]/.test(version) ? "" : "="}${version}`;
      throw new ExecutionError(
        `No version matching '${wanted}' could be found (available: ${versions.join(", ") || "None"})`,
      );
    });
  }

  async install(selections: readonly Selection[], settings: InstallSettings): Promise<Transaction> {
    const { installed } = await this.inventory();
    const isRepeat = ({ name, version }: Selection) =>
      settings.reinstall && installed.get(name)?.some((have) => (version ?? have) === have);
    const repeats = selections.filter(isRepeat);
    const others = selections.filter((selection) => !isRepeat(selection));
    const transaction = await this.transact(() =>
      this.#withoutHolds(selections, settings, async () => {
        if (others.length > 0) await this.#installNamedFiles(others, { ...settings, reinstall: false });
        if (repeats.length > 0) await this.#installNamedFiles(repeats, settings);
      }),
    );
    for (const { name } of transaction.error ? [] : repeats) {
      const version = installed.get(name)?.join(",");
      if (!transaction.changes.has(name)) transaction.changes.set(name, dict({ old: version, new: version }));
    }
    return transaction;
  }

  /** What there is to remove of the targets; when purging, that includes leftover configuration. */
  async removable(
    targets: readonly PackageTarget[],
    purge: boolean,
    options: MatchOptions,
  ): Promise<Selection[]> {
    const found: Selection[] = [];
    for (const target of targets) {
      const { name } = target;
      const versions = await this.matching(target, options);
      if (target.version) found.push(...versions.map((version) => ({ name, version })));
      else if (versions.length > 0) found.push({ name });
      if (purge && (await this.inventory()).removed.has(name)) found.push({ name });
    }
    return found;
  }

  async remove(selections: readonly Selection[], purge: boolean): Promise<Transaction> {
    if (selections.length === 0) return { changes: dict() };
    const before = await this.inventory();
    const transaction = await this.transact(() => this.manager.remove(selections, purge));
    if (!purge || this.manager.tool !== "apt") return transaction;
    const removed = differences(before.removed, (await this.inventory()).removed);
    if (removed.size + transaction.changes.size === 0) return transaction;
    return { ...transaction, changes: dict({ removed, installed: transaction.changes }) };
  }

  async transact(work: () => Promise<void>): Promise<Transaction> {
    const before = await this.inventory();
    let error: string | undefined;
    try {
      await work();
    } catch (failure) {
      if (!(failure instanceof ExecutionError)) throw failure;
      // On a signature problem, dnf prints all of the repository's settings.
      error = failure.message.replace(/^(\w*password): .+$/gm, "$1: XXX-REDACTED-XXX");
    }
    this.#cache.delete(INVENTORY);
    return { changes: differences(before.installed, (await this.inventory()).installed), error };
  }

  async #withoutHolds(
    selections: readonly Selection[],
    settings: InstallSettings,
    work: () => Promise<void>,
  ): Promise<void> {
    const lifts = settings.update_holds ?? this.manager.tool === "apt";
    const held = lifts ? await this.manager.held() : [];
    const lifted = held.filter((name) => selections.some((selection) => selection.name === name));
    try {
      for (const name of lifted) await this.manager.setHeld(name, false);
      await work();
    } finally {
      for (const name of lifted) await this.manager.setHeld(name, true);
    }
  }

  /** The tools know a package file by its ending, which a cached copy may lack. */
  async #installNamedFiles(selections: readonly Selection[], settings: ToolSettings): Promise<void> {
    if (!selections.some(({ path }) => path)) return this.manager.install(selections, settings);
    const folder = await mkdtemp(join(tmpdir(), "brine-packages-"));
    try {
      const named: Selection[] = [];
      for (const [at, selection] of selections.entries()) {
        const path = join(folder, `${at}.${this.manager.tool === "apt" ? "deb" : "rpm"}`);
        if (selection.path) await copyFile(selection.path, path);
        named.push(selection.path ? { ...selection, path } : selection);
      }
      await this.manager.install(named, settings);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}

function managerFor(family: string) {
  if (family === "Debian") return Apt;
  if (family === "Suse") return Zypper;
  return !which("dnf") && which("yum") ? Yum : Dnf;
}

function differences(before: Versions, after: Versions): Dict {
  const changes: Dict = new Map();
  for (const name of [...new Set([...before.keys(), ...after.keys()])].sort()) {
    const [old = "", now = ""] = [before.get(name)?.join(","), after.get(name)?.join(",")];
    if (old !== now) changes.set(name, dict({ old, new: now }));
  }
  return changes;
}

/** Text that changes when any of the files, or any file in the folders, does. */
function stampOfContents(paths: readonly string[]): string {
  const stat = (path: string) => statSync(path, { throwIfNoEntry: false });
  return paths
    .flatMap((path) =>
      stat(path)?.isDirectory() ? readdirSync(path).map((name) => join(path, name)) : [path],
    )
    .map((path) => `${path} ${stampOf(stat(path))}`)
    .join("\n");
}
