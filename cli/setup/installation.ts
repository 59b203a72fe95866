import { mkdirSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { lastingPath, packageRoot, SYSTEM_CONFIG_DIR } from "../../libs/config/index.ts";
import { errorCode, writeFileAtomic } from "../../libs/host/system/index.ts";
import { printable } from "../../libs/output/printable.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";

/** What setting up a master and joining a minion have in common. */

export function say(...lines: string[]): void {
  process.stdout.write(`${printable(lines.join("\n"))}\n`);
}

export function shellWord(word: string): string {
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command for the user to copy. */
export function commandIn(configDir: string, command: string): string {
  return configDir === SYSTEM_CONFIG_DIR ? command : `${command} -c ${shellWord(configDir)}`;
}

export function ownName(): string {
  try {
    return userInfo().username;
  } catch {
    // The uid has no entry in the password file, as in some containers.
    return String(process.getuid?.());
  }
}

export function serviceArgv(command: string, configDir: string): string[] {
  return [
    ...[process.execPath, join(packageRoot(), "bin", `${command}.cjs`)].map(lastingPath),
    "-c",
    configDir,
  ];
}

export function makeConfigDir(configDir: string): void {
  try {
    mkdirSync(join(configDir, "systemd"), { recursive: true, mode: 0o755 });
  } catch (error) {
    const remedy = "Run this as root, or name a folder of your own with -c DIR.";
    throw new ExitError(EXIT.failed, `${configDir} can't be written (${errorCode(error)}). ${remedy}`);
  }
}

/** Gives the unit's path, which `systemctl enable` takes as it is. */
export async function writeUnit(configDir: string, name: string, text: string): Promise<string> {
  const path = join(configDir, "systemd", `${name}.service`);
  await writeFileAtomic(path, text, { mode: 0o644 });
  return path;
}
