// What systemctl doesn't tell about a unit, read from its files.

import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { listSystemFolder, readSystemFile } from "../system/index.ts";

/** In order of precedence. */
const FOLDERS = ["/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"].map(
  (base) => `${base}/systemd/system`,
);

const templateOf = (unit: string) => unit.replace(/@.*(?=\.\w+$)/, "@");

function fileOf(unit: string, root = "/"): string | undefined {
  return FOLDERS.map((folder) => join(root, folder, unit)).find((path) =>
    lstatSync(path, { throwIfNoEntry: false }),
  );
}

/** The unit that an alias stands for. */
export function aliasedUnit(alias: string, root?: string): string | undefined {
  const path = fileOf(alias, root);
  const unit = path && lstatSync(path).isSymbolicLink() ? basename(readlinkSync(path)) : alias;
  return unit === alias ? undefined : unit;
}

/** The units that are enabled and disabled along with this one. */
export function alsoUnits(unit: string, root?: string): string[] {
  const text = readSystemFile(fileOf(unit, root) ?? "");
  return Array.from(text.matchAll(/^\s*Also\s*=(.*)$/gm)).flatMap(
    ([, names = ""]) => names.match(/\S+/g) ?? [],
  );
}

/** The folders of the drop-in files that apply to a unit, by systemd.unit(5), the most specific first. */
function dropInFolders(unit: string): string[] {
  const type = unit.slice(unit.lastIndexOf(".") + 1);
  const prefixes = Array.from(
    unit.replace(/@.*/, "").matchAll(/-/g),
    ({ index }) => `${unit.slice(0, index + 1)}.${type}`,
  );
  return [unit, templateOf(unit), ...prefixes.reverse(), type].map((name) => `${name}.d`);
}

/** Of the drop-ins with one name, only the first applies. */
function dropIns(units: readonly string[]): string[] {
  const paths = FOLDERS.flatMap((folder) => units.flatMap(dropInFolders).map((name) => join(folder, name)))
    .flatMap((folder) => listSystemFolder(folder).map((name) => join(folder, name)))
    .filter((path) => /^[^.].*\.conf$/.test(basename(path)));
  return paths.filter((path) => paths.find((other) => basename(other) === basename(path)) === path);
}

/** The same file has several paths where /lib is /usr/lib, or where a unit is linked. */
function identityOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

/**
 * systemd notices a change to a file that it has read, but neither a drop-in in a new folder nor a file that overrides
 * the unit's. The arguments are the loaded unit's properties. In doubt this says yes, which only costs a reload.
 */
export function hasUnreadFile(names: string, fragmentPath: string, dropInPaths: string): boolean {
  // systemctl quotes a name that holds a backslash.
  const words = (list: string) => (list.match(/[^\s"]+/g) ?? []).map((word) => word.replaceAll("\\\\", "\\"));
  const units = words(names);
  const read = [fragmentPath, ...words(dropInPaths)].map(identityOf);
  const own = units.slice(0, 1).flatMap((unit) => fileOf(unit) ?? fileOf(templateOf(unit)) ?? []);
  return [...own, ...dropIns(units)].some((path) => !read.includes(identityOf(path)));
}
