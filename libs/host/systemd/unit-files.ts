// What systemctl doesn't tell about a unit, read from its files.

import { lstatSync, readlinkSync } from "node:fs";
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

/** The names of the drop-in files that apply to a unit, by systemd.unit(5). */
export function dropInNames(unit: string): string[] {
  const type = unit.slice(unit.lastIndexOf(".") + 1);
  const prefixes = Array.from(
    unit.replace(/@.*/, "").matchAll(/-/g),
    ({ index }) => `${unit.slice(0, index + 1)}.${type}`,
  );
  return [...new Set([unit, templateOf(unit), ...prefixes, type])]
    .flatMap((name) => FOLDERS.flatMap((folder) => listSystemFolder(`${folder}/${name}.d`)))
    .filter((name) => /^[^.].*\.conf$/.test(name));
}
