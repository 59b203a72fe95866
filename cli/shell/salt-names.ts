import { existsSync, lstatSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { lastingPath, packageRoot } from "../../libs/config/index.ts";
import { UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";

const SUFFIXES = ["", "-run", "-call", "-key", "-master", "-minion"];

/** The commands of the other .deb are in a folder of their own, if they are installed at all. */
function commandPath(command: string): string | undefined {
  const own = lastingPath(join(packageRoot(), "bin", `${command}.cjs`));
  return [own, join("/usr/bin", command)].find((path) => existsSync(path));
}

/** Makes Salt's command names run Brine's. Whatever already has such a name, even another link, stays. */
export function linkSaltNames(folder: string): number {
  if (folder === "") throw new UsageError("--link-salt-names needs a folder, such as /usr/local/bin.");
  mkdirSync(folder, { recursive: true });
  let exitCode: number = EXIT.ok;
  for (const suffix of SUFFIXES) {
    const link = resolve(folder, `salt${suffix}`);
    const command = commandPath(`brine${suffix}`);
    if (!command) continue;
    if (!lstatSync(link, { throwIfNoEntry: false })) symlinkSync(command, link);
    if (existsSync(link) && realpathSync(link) === realpathSync(command)) {
      process.stdout.write(`${link} -> ${command}\n`);
    } else {
      process.stderr.write(
        `${link} exists and is not Brine's, so it was left alone. Move it away, and try again.\n`,
      );
      exitCode = EXIT.failed;
    }
  }
  return exitCode;
}
