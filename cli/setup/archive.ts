import { spawnSync } from "node:child_process";
import { isAbsolute, relative } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import * as v from "valibot";
import { errorCode } from "../../libs/host/system/index.ts";
import { timeField } from "../../libs/protocol/index.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";

/** What `backup` and `restore` agree on. A backup is a gzipped tar file with these members, the manifest first. */

export const MEMBERS = {
  manifest: "brine-backup.json",
  log: "log",
  ledger: "ledger",
  history: "history.dump",
  /** Holds each of the manifest's `paths`, under its place in that list. */
  paths: "paths",
} as const;

const pathField = v.pipe(v.string(), v.check(isAbsolute, "Expected an absolute path"));

export const manifestSchema = v.object({
  format: v.literal(1),
  version: v.string(),
  takenAt: timeField,
  /** Of the log's last event, on the broker's clock. */
  logTime: timeField,
  configDir: pathField,
  rootDir: pathField,
  pkiDir: pathField,
  user: v.optional(v.string()),
  accounts: v.record(v.string(), v.string()),
  paths: v.array(v.object({ path: pathField, holds: v.string() })),
});
export type Manifest = v.InferOutput<typeof manifestSchema>;

/** True of the folder itself too. */
export function isWithin(path: string, folder: string): boolean {
  return !/^\.\.(\/|$)/.test(relative(folder, path));
}

interface Ran {
  readonly stdout: string;
  /** Absent when it succeeded. */
  readonly problem?: string;
  readonly isMissing?: boolean;
}

export function runTool(
  program: string,
  args: readonly string[],
  { env = {}, alsoFine = 0 }: { env?: NodeJS.ProcessEnv; alsoFine?: number } = {},
): Ran {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    env: { ...process.env, LC_ALL: "C", ...env },
    stdio: ["ignore", "pipe", "pipe"],
    encoding: "utf8",
    maxBuffer: 64 * 1024 ** 2,
  });
  if (errorCode(error) === "ENOENT")
    return { stdout: "", problem: `${program} is not installed`, isMissing: true };
  if (status === 0 || status === alsoFine) return { stdout };
  return { stdout, problem: (error?.message ?? stderr.trim()).slice(0, 1000) || `${program} was ended` };
}

export function mustRun(what: string, ...call: Parameters<typeof runTool>): string {
  const { stdout, problem } = runTool(...call);
  if (problem) throw new ExitError(EXIT.failed, `${what}: ${problem}`);
  return stdout;
}

/** Runs `pg_dump` or `pg_restore`. The password goes by the environment, which other users can't read. */
export function runOnDatabase(program: string, url: string, args: readonly string[]): Ran {
  const [, before, password, after] = /^(\w+:\/\/[^:/@]*):([^/]*)(@.*)$/s.exec(url) ?? [];
  const env = { PGCONNECT_TIMEOUT: "10", ...(password && { PGPASSWORD: percentDecoded(password) }) };
  const database = password === undefined ? url : `${before}${after}`;
  return runTool(program, ["--no-password", "--no-owner", "--no-acl", `--dbname=${database}`, ...args], {
    env,
  });
}
