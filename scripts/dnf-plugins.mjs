// Debian's dnf-plugins-core can't be installed beside zypper, so the tests of version locks use an unpacked copy.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { CACHE, privateApt } from "./debian.mjs";

export const DNF_PLUGINS = join(CACHE, "dnf-plugins");

export function unpackDnfPlugins() {
  if (existsSync(DNF_PLUGINS)) return;
  console.log("Fetching dnf's plugins for the tests");
  mkdirSync(CACHE, { recursive: true });
  const folder = mkdtempSync(`${DNF_PLUGINS}-`);
  try {
    privateApt(folder, "bookworm")("download", "dnf-plugins-core");
    const archive = readdirSync(folder).find((name) => name.endsWith(".deb"));
    execFileSync("dpkg-deb", ["--extract", archive, "unpacked"], { cwd: folder });
    renameSync(join(folder, "unpacked/usr/lib/python3/dist-packages"), DNF_PLUGINS);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
