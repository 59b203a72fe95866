import { tryTool } from "../system/index.ts";
import { Dnf, specOf } from "./dnf.ts";
import type { Selection, ToolSettings, Versions } from "./manager.ts";

/** Where yum 3, of the Red Hat 7 family, differs from dnf. */
export class Yum extends Dnf {
  override readonly tool = "yum";

  override async unneeded(): Promise<string[]> {
    const { stdout } = await tryTool(this.runner, ["yum", "--assumeno", "autoremove"]);
    const rows = stdout.matchAll(/^---> Package (\S+)\.(\w+) (\S+) will be erased$/gm);
    return [...this.versionsOf(Array.from(rows, (row) => row.slice(1))).keys()];
  }

  override async held(): Promise<string[]> {
    return (await this.#locks()).map(({ name }) => name);
  }

  /** `install` never goes back to an older version. */
  override async install(selections: readonly Selection[], settings: ToolSettings): Promise<void> {
    const { installed } = await this.inventory();
    const isOlder = ({ name, version }: Selection) =>
      version && !settings.reinstall && installed.get(name)?.every((have) => this.compare(version, have) < 0);
    const [older, others] = [
      selections.filter(isOlder),
      selections.filter((selection) => !isOlder(selection)),
    ];
    if (others.length > 0) await super.install(others, settings);
    if (older.length > 0) await this.transact("downgrade", older.map(specOf), settings);
  }

  /** A lock is deleted by its whole entry. */
  override async setHeld(name: string, held: boolean): Promise<void> {
    if (held) return super.setHeld(name, true);
    for (const lock of await this.#locks()) if (lock.name === name) await super.setHeld(lock.entry, false);
  }

  /** `repoquery` is in another package, which many hosts lack. */
  protected override allVersions(names: readonly string[], settings: ToolSettings): Promise<Versions> {
    return this.listAvailable(["--showduplicates", ...names], settings);
  }

  async #locks(): Promise<{ entry: string; name: string }[]> {
    const rows = (await this.lockList()).matchAll(/^\d+:(\S+)-[^-\s]+-[^-\s]+$/gm);
    return Array.from(rows, ([entry, name = ""]) => ({ entry, name }));
  }
}
