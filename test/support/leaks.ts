import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { TestSandbox } from "./sandbox.ts";

/** Planting secrets in a sandbox, and searching it for them. */

export const hasGpg = ["gpg", "gpg-agent"].every((program) => spawnSync(program, ["--version"]).status === 0);

/** Makes the sandbox's keyring, and gives the text as a YAML block that it can decrypt. */
export function encrypted(sandbox: TestSandbox, text: string): string {
  mkdirSync(sandbox.path("gpgkeys"), { mode: 0o700 });
  const gpg = (input: string, ...args: string[]) =>
    execFileSync("gpg", ["--homedir", sandbox.path("gpgkeys"), "--batch", "--quiet", ...args], {
      input,
      stdio: "pipe",
    }).toString();
  gpg("", "--passphrase", "", "--quick-generate-key", "Pillar", "future-default");
  const message = gpg(text, "--armor", "--auto-key-locate", "local", "--encrypt", "--recipient", "Pillar");
  return `|\n${message.replace(/^(?=.)/gm, "  ")}`;
}

export function stopGpgAgent(sandbox: TestSandbox): void {
  if (hasGpg) spawnSync("gpgconf", ["--homedir", sandbox.path("gpgkeys"), "--kill", "gpg-agent"]);
}

/** A running service may remove a file at any moment. */
function contentOf(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    if (error.code === "ENOENT") return Buffer.alloc(0);
    throw error;
  }
}

/** Every file of the sandbox that holds one of the texts, but for those in `pillar`, and in `host`, where tests put theirs. */
export function filesHolding(sandbox: TestSandbox, ...texts: string[]): string[] {
  return readdirSync(sandbox.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(sandbox.dir, join(entry.parentPath, entry.name)))
    .filter((path) => {
      const content = !/^(pillar|host)\//.test(path) && contentOf(sandbox.path(path));
      return content && texts.some((text) => content.includes(text));
    });
}

export async function tablesHolding(sandbox: TestSandbox, ...texts: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const { tablename } of await sandbox.sql(
    "select tablename from pg_tables where schemaname = 'brine_private'",
  )) {
    const rows = JSON.stringify(await sandbox.sql(`select t::text from brine_private.${tablename} as t`));
    if (texts.some((text) => rows.includes(text) || rows.includes(Buffer.from(text).toString("hex"))))
      found.push(tablename);
  }
  return found;
}
