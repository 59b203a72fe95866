import { existsSync, lstatSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { packageRoot } from "../../libs/config/index.ts";
import { UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";

const SUFFIXES = ["", "-run", "-call", "-key", "-master", "-minion"];

/** Makes Salt's command names run Brine's. Whatever already has such a name, even another link, stays. */
export function linkSaltNames(folder: string): number {
  if (folder === "") throw new UsageError("--link-salt-names needs a folder, such as /usr/local/bin.");
  mkdirSync(folder, { recursive: true });
  let exitCode: number = EXIT.ok;
  for (const suffix of SUFFIXES) {
    const link = resolve(folder, `salt${suffix}`);
    const command = join(packageRoot(), "bin", `brine${suffix}.cjs`);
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
