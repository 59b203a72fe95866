import { existsSync } from "node:fs";
import { join as joinPath } from "node:path";
import { minionUnit } from "../../infra/systemd/units.ts";
import { writeSecret } from "../../libs/authority/index.ts";
import {
  connectToAny,
  connectToEnrol,
  describeFailure,
  fingerprint,
  isForeignCertificate,
  isRefusedCredential,
  type JoinFile,
  readJoinFile,
} from "../../libs/bus/index.ts";
import { loadMinionConfig, minionPaths } from "../../libs/config/index.ts";
import { writeFileAtomic } from "../../libs/host/system/index.ts";
import { isValidName, NAME_RULE } from "../../libs/protocol/index.ts";
import { Identity, VOID_JOIN_FILE } from "../../services/minion/index.ts";
import { ExitError, UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { commandIn, makeConfigDir, ownName, say, serviceArgv, shellWord, writeUnit } from "./installation.ts";

/** Installs the join file, and makes the key unless there is one. */
export async function installJoinFile(
  configDir: string,
  file: string,
  id: string | undefined,
): Promise<{ identity: Identity; join: JoinFile }> {
  if (id !== undefined && !isValidName(id)) throw new UsageError(`A minion's id is ${NAME_RULE}.`);
  const join = readJoinFile(file);
  const found = loadMinionConfig(configDir);
  if (id !== undefined && (found.settings.id ?? id) !== id) {
    throw new UsageError(
      `${found.origins.get("id")} sets the id ${found.id}. Change it there, or leave --id out.`,
    );
  }
  makeConfigDir(configDir);
  const config = { ...found, id: id ?? found.id };
  // This checks the file against master_finger, before it can replace a good one.
  const identity = await Identity.load(config, join);
  const idFile = joinPath(configDir, "minion_id");
  // The id is kept, so that renaming the host doesn't make it a stranger.
  if (config.settings.id === undefined && (config.id !== found.id || !existsSync(idFile)))
    await writeFileAtomic(idFile, `${config.id}\n`, { mode: 0o644 });
  await writeSecret(minionPaths(config).join, `${JSON.stringify(join, null, 2)}\n`);
  return { identity, join };
}

/** `brine-minion join`. */
export async function joinFleet(configDir: string, file: string, id: string | undefined): Promise<number> {
  const { identity, join } = await installJoinFile(configDir, file, id);
  const unitText = minionUnit(serviceArgv("brine-minion", configDir), ownName());
  const unit = await writeUnit(configDir, "brine-minion", unitText);
  say(
    `Minion:       ${identity.id}`,
    `Fingerprint:  ${identity.fingerprint}`,
    `Master's key: ${fingerprint(Buffer.from(join.masterKey, "base64"))}`,
    "",
  );
  const { state, advice } = await askOnce(identity, join);
  if (advice !== undefined && state !== "unaccepted") throw new ExitError(EXIT.failed, advice);
  say(
    ...(state === "accepted"
      ? ["The master has accepted this key."]
      : ["The key waits to be accepted. On the master, run:", `  brine-key -a ${identity.fingerprint}`]),
    "Start the minion here:",
    `  systemctl enable --now ${shellWord(unit)}`,
    "or run it in the foreground:",
    `  ${commandIn(configDir, "brine-minion")}`,
  );
  return EXIT.ok;
}

async function askOnce(identity: Identity, join: JoinFile): ReturnType<Identity["introduce"]> {
  const unreachable = (problem: string): ExitError =>
    new ExitError(
      EXIT.unreachable,
      `${problem.replace(/\.$/, "")}.\nThe join file is installed. Run this again, or start brine-minion, which keeps asking.`,
    );
  const attempt = await connectToAny(identity.brokers, (broker) => connectToEnrol(broker, join));
  if ("errors" in attempt) {
    const foreign = attempt.errors.find(isForeignCertificate);
    if (foreign)
      throw new ExitError(EXIT.unreachable, `This join file is refused: ${describeFailure(foreign)}.`);
    if (attempt.errors.some(isRefusedCredential))
      throw new ExitError(EXIT.failed, `Can't join: ${VOID_JOIN_FILE}.`);
    const causes = Array.from(new Set(attempt.errors.map(describeFailure))).join("; ");
    throw unreachable(`No broker can be reached at ${identity.brokers.join(", ")}: ${causes}`);
  }
  try {
    return await identity.introduce(attempt.connection);
  } catch (error) {
    throw unreachable(`The broker answers, but no master does (${describeFailure(error)})`);
  } finally {
    await attempt.connection.close();
  }
}
