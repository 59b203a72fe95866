import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { readMessage } from "../../libs/bus/index.ts";
import { loadMasterConfig, type MasterConfig } from "../../libs/config/index.ts";
import { errorCode, syncFolder } from "../../libs/host/system/index.ts";
import { systemDisk } from "../../libs/platform/index.ts";
import { subjects, VERSION } from "../../libs/protocol/index.ts";
import { configuredRoots } from "../../libs/roots/index.ts";
import { keyringFolder } from "../../libs/sls/gpg.ts";
import { ExitError, UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { isWithin, type Manifest, MEMBERS, mustRun, runOnDatabase } from "./archive.ts";
import { storedChoices } from "./choices.ts";
import { say } from "./installation.ts";
import { asMaster, copyLog, liveAccounts } from "./live-log.ts";
import { setupPaths } from "./paths.ts";

/** `brine-master backup`. Nothing is stopped, and the file appears whole or not at all. */
export async function backUp(configDir: string, file: string): Promise<number> {
  const config = loadMasterConfig(configDir);
  const target = resolve(file);
  if (statSync(target, { throwIfNoEntry: false })?.isFile() === false)
    throw new UsageError(`${target} is not a file. Name the file to write, such as brine-backup.tgz.`);
  const accounts = await liveAccounts(config);
  const staging = stageBeside(target);
  try {
    // In this order: a history that is behind the log catches up, and the ledger supplies what the log's copy missed.
    const history = dumpHistory(config, join(staging, MEMBERS.history));
    const events = await copyLog(config, join(staging, MEMBERS.log));
    copyLedger(config, join(staging, MEMBERS.ledger));
    const last = await asMaster(config, (connection) =>
      readMessage(connection, { last_by_subj: subjects.log }),
    );
    const { rootDir, pkiDir } = config;
    const manifest: Manifest = {
      ...{ format: 1, version: VERSION, takenAt: Date.now(), logTime: last?.time ?? 0 },
      ...{ configDir, rootDir, pkiDir, accounts, paths: pathsToKeep(config) },
      user: storedChoices(setupPaths(config).choices)?.user,
    };
    await pack(manifest, staging, target);
    const missing = configuredRoots(config.opts).filter(({ folders }) => folders.length === 0);
    say(
      `Backed up to ${target}, which holds every secret of the fleet.`,
      `  The log, with ${events} events, and the ledger`,
      ...manifest.paths.map(({ path, holds }) => `  ${path} (${holds})`),
      ...(history.leftOut ? [`Left out: ${history.leftOut}`] : ["  The job history, from PostgreSQL"]),
      ...missing.map(({ root, setting }) => `Left out: ${root} (${setting}), which doesn't exist.`),
    );
    return history.hasFailed ? EXIT.failed : EXIT.ok;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function stageBeside(target: string): string {
  try {
    return mkdtempSync(join(dirname(target), ".brine-backup-"));
  } catch (error) {
    const problem = `${dirname(target)} can't be written (${errorCode(error)})`;
    throw new ExitError(EXIT.failed, `${problem}. Name a file in another folder.`);
  }
}

function dumpHistory({ settings }: MasterConfig, file: string): { leftOut?: string; hasFailed?: boolean } {
  const rest = "A restore rebuilds what the log still holds (event_log_seconds); older jobs are lost.";
  if (settings.postgres === undefined)
    return { leftOut: `the job history's embedded database, which can't be copied while in use. ${rest}` };
  const schemas = ["--schema=brine", "--schema=brine_private"];
  const { problem, isMissing } = runOnDatabase("pg_dump", settings.postgres, [
    "--format=custom",
    ...schemas,
    `--file=${file}`,
  ]);
  if (!problem) return {};
  rmSync(file, { force: true });
  return { leftOut: `the job history in PostgreSQL (${problem}). ${rest}`, hasFailed: !isMissing };
}

/** The end of the newest file may be torn, which a ledger allows for. */
function copyLedger(config: MasterConfig, folder: string): void {
  const { ledger } = setupPaths(config);
  mkdirSync(folder, { mode: 0o700 });
  for (const name of existsSync(ledger) ? readdirSync(ledger).sort() : []) {
    try {
      if (!name.startsWith("owner.")) copyFileSync(join(ledger, name), join(folder, name));
    } catch (error) {
      // The master drops old files as it goes.
      if (errorCode(error) !== "ENOENT") throw error;
    }
  }
}

/** The config folder first. What lies in a folder that is kept already isn't listed, unless a link leads out of it. */
function pathsToKeep(config: MasterConfig): Manifest["paths"] {
  const wanted = [
    { path: config.configDir, holds: "config and keys" },
    { path: config.pkiDir, holds: "keys" },
    { path: keyringFolder(config.opts), holds: "gpg keys" },
    ...configuredRoots(config.opts).flatMap(({ setting, folders }) =>
      folders.map((path) => ({ path, holds: setting })),
    ),
    ...config.watched
      .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
      .map((path) => ({ path, holds: "config" })),
  ];
  const kept: Manifest["paths"] = [];
  for (const { path, holds } of wanted.filter(({ path }) => existsSync(path))) {
    const parents = kept.filter((each) => isWithin(path, each.path));
    const real = realpathSync(path);
    if (parents.some((each) => isWithin(real, realpathSync(each.path)))) continue;
    kept.push({ path: parents.length > 0 ? real : path, holds });
  }
  return kept;
}

async function pack(manifest: Manifest, staging: string, target: string): Promise<void> {
  writeFileSync(join(staging, MEMBERS.manifest), `${JSON.stringify(manifest, null, 2)}\n`);
  const saved = [MEMBERS.manifest, MEMBERS.log, MEMBERS.ledger, MEMBERS.history].filter((name) =>
    existsSync(join(staging, name)),
  );
  const unwanted = [
    staging,
    target,
    ...["lib", "cache"].map((kind) => join(manifest.rootDir, "var", kind, "brine")),
  ];
  mkdirSync(join(staging, MEMBERS.paths));
  const excluded: string[] = [];
  const members = manifest.paths.map(({ path }, at) => {
    const member = join(MEMBERS.paths, String(at));
    if (statSync(path).isFile()) {
      mustRun(`${path} can't be copied`, "cp", ["--preserve", "--", path, join(staging, member)]);
      return member;
    }
    // By way of a link, so that tar reads the folder in place, and keeps the links in it as links.
    symlinkSync(path, join(staging, member));
    for (const each of unwanted)
      if (isWithin(each, path)) excluded.push(`--exclude=${member}/./${relative(path, each)}`);
    return `${member}/.`;
  });
  const archive = join(staging, "archive");
  const options = [
    "--create",
    "--gzip",
    "--acls",
    `--file=${archive}`,
    `--directory=${staging}`,
    "--anchored",
    "--no-wildcards",
  ];
  // 1 says only that a file changed while it was read.
  mustRun("No backup was written", "tar", [...options, ...excluded, ...saved, ...members], { alsoFine: 1 });
  chmodSync(archive, 0o600);
  await systemDisk.sync(archive);
  renameSync(archive, target);
  await syncFolder(dirname(target));
}
