import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { writeMove } from "../../libs/authority/index.ts";
import { loadMasterConfig, type MasterConfig } from "../../libs/config/index.ts";
import { evidenceTime, validate } from "../../libs/protocol/index.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import {
  isWithin,
  type Manifest,
  MEMBERS,
  manifestSchema,
  mustRun,
  runOnDatabase,
  runTool,
} from "./archive.ts";
import { choose, type InitOptions, planBrokers, storedChoices } from "./choices.ts";
import { startSteps, warnAbout, writeFleetFiles } from "./init.ts";
import { commandIn, makeConfigDir, say, shellWord } from "./installation.ts";
import { type SetupPaths, setupPaths } from "./paths.ts";
import { ServiceUser } from "./service-user.ts";

/** A minion on this host shares the config folder, and keeps what it has. */
const MINIONS_OWN = ["minion", "minion.d", "minion_id", "grains", "pki/minion", "minions"];

/** `brine-master restore`. It only writes files; the master gives the log to the brokers when it starts. */
export async function restore(configDir: string, file: string, options: InitOptions): Promise<number> {
  const archive = resolve(file);
  const manifest = readManifest(archive);
  const placeOf = (path: string): string =>
    isWithin(path, manifest.configDir) ? join(configDir, relative(manifest.configDir, path)) : path;
  const folders = { configDir, rootDir: placeOf(manifest.rootDir), pkiDir: placeOf(manifest.pkiDir) };
  const paths = setupPaths(folders);
  refuseUnlessFresh(paths);
  // It must exist by now, for tar to give it its files.
  new ServiceUser(options.user ?? manifest.user, configDir);
  const staging = mkdtempSync(join(process.env.TMPDIR || "/var/tmp", "brine-restore-"));
  try {
    const unpack = [
      "--extract",
      "--gzip",
      "--acls",
      "--preserve-permissions",
      "--force-local",
      `--file=${archive}`,
      `--directory=${staging}`,
    ];
    mustRun(`Nothing was restored, since ${archive} can't be unpacked`, "tar", unpack);
    const unpacked = (at: number): string => join(staging, MEMBERS.paths, String(at));
    const earlier = storedChoices(join(unpacked(0), relative(configDir, paths.choices)));
    const choices = earlier && { ...choose(options, earlier), accounts: manifest.accounts };
    if (choices) planBrokers(choices);

    makeConfigDir(configDir);
    for (const name of MINIONS_OWN)
      if (existsSync(join(configDir, name)))
        rmSync(join(unpacked(0), name), { recursive: true, force: true });
    mkdirSync(paths.data, { recursive: true, mode: 0o755 });
    mkdirSync(paths.masterState, { recursive: true, mode: 0o700 });
    // Before the keys, without which no master starts: so none can start on a restore that was cut short.
    await writeMove(folders, { stopsJobsBefore: Math.max(Date.now(), manifest.logTime + 1) });
    rmSync(join(unpacked(0), relative(configDir, paths.moved)), { force: true });
    move(join(staging, MEMBERS.log), paths.incomingLog);
    move(join(staging, MEMBERS.ledger), paths.ledger);
    const notes = manifest.paths.map(({ path, holds }, at) => {
      const place = placeOf(path);
      if (at > 0 && isInUse(place))
        return `  ${place} (${holds}) was here already, and is kept. The backup's is ${MEMBERS.paths}/${at} in the archive.`;
      copy(unpacked(at), place);
      return `  ${place} (${holds})`;
    });
    const written = choices && (await writeFleetFiles(loadMasterConfig(configDir), choices));
    const history = restoreHistory(loadMasterConfig(configDir), join(staging, MEMBERS.history));
    const here = (command: string): string => commandIn(configDir, command);
    say(
      `Restored the backup that was taken at ${evidenceTime(manifest.takenAt)}:`,
      ...notes,
      ...(written?.summary ?? []),
      history,
      "",
      ...(written
        ? startSteps(written.setup, written.units)
        : [`1. Start it: brine-dev up ${shellWord(configDir)}`]),
      "2. Jobs that were open in the backup are not sent again. Changes to keys and credentials since",
      "   the backup are undone: repeat them, revocations first. Minions that were accepted since ask again:",
      `     ${here("brine-run")} manage.doctor`,
      `     ${here("brine-key")} -F`,
    );
    if (written) warnAbout(written.setup, options);
    return EXIT.ok;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function readManifest(archive: string): Manifest {
  const fail = (problem: string): ExitError =>
    new ExitError(EXIT.failed, `${archive} ${problem}. Nothing was restored.`);
  if (!existsSync(archive)) throw fail("does not exist");
  const options = [
    "--extract",
    "--gzip",
    "--to-stdout",
    "--occurrence",
    "--force-local",
    `--file=${archive}`,
  ];
  const { stdout, problem } = runTool("tar", [...options, MEMBERS.manifest]);
  if (problem) throw fail(`is damaged, or was not written by brine-master backup (${problem})`);
  try {
    return validate(manifestSchema, JSON.parse(stdout));
  } catch (error) {
    throw fail(`is damaged, or was written by a later Brine (${(error as Error).message})`);
  }
}

function isInUse(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && (!stats.isDirectory() || readdirSync(path).length > 0);
}

function refuseUnlessFresh(paths: SetupPaths): void {
  const stores = existsSync(paths.data)
    ? readdirSync(paths.data).filter((name) => /^(broker(-\d)?|master|jobcache)$/.test(name))
    : [];
  const taken = [dirname(paths.authority), ...stores.map((name) => join(paths.data, name))].filter(isInUse);
  if (taken.length === 0) return;
  throw new ExitError(
    EXIT.failed,
    "This host has a fleet's keys or data, and restore overwrites neither. Stop the services, move these away, " +
      `and run it again: ${taken.map(shellWord).join(" ")}`,
  );
}

function move(from: string, to: string): void {
  mustRun(`${to} can't be written`, "mv", ["--no-target-directory", "--", from, to]);
}

function copy(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true, mode: 0o755 });
  mustRun(`${to} can't be written`, "cp", [
    "--archive",
    "--",
    statSync(from).isDirectory() ? `${from}/.` : from,
    to,
  ]);
}

/** Says what became of it. A database that has outlived the master is newer than the backup, and is left alone. */
function restoreHistory(config: MasterConfig, dump: string): string {
  const { postgres } = config.settings;
  if (!existsSync(dump) || postgres === undefined)
    return "No job history was restored. The jobcache adds to its database what the log holds.";
  const { problem } = runOnDatabase("pg_restore", postgres, ["--single-transaction", dump]);
  if (!problem) return "The job history is restored into PostgreSQL.";
  if (/schema "brine\w*" already exists/.test(problem))
    return "PostgreSQL has a job history already, which is kept.";
  const kept = join(setupPaths(config).data, MEMBERS.history);
  mustRun(`${kept} can't be written`, "install", ["--mode=600", "--", dump, kept]);
  return (
    `The job history is NOT restored: ${problem}\nBefore you start the jobcache, correct that and run:\n` +
    `     pg_restore --no-owner --single-transaction --dbname=URL ${shellWord(kept)}`
  );
}
