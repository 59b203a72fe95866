import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { userInfo } from "node:os";
import {
  Authority,
  ensureCa,
  writeAuthority,
  writeJobcacheCredential,
  writeSecret,
} from "../../libs/authority/index.ts";
import { formatCredential, readBusProfile, readCredential, SetupError } from "../../libs/bus/index.ts";
import { BrineClient } from "../../libs/client/client.ts";
import { loadMasterConfig, type MasterConfig } from "../../libs/config/index.ts";
import {
  type Authorship,
  listOperators,
  type ReplyOf,
  readRotation,
  sudoUserIn,
} from "../../libs/protocol/index.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { type Choices, storedChoices } from "./choices.ts";
import { writeFleetFiles } from "./init.ts";
import { commandIn, say } from "./installation.ts";
import { type SetupPaths, setupPaths } from "./paths.ts";

/**
 * `brine-master rotate`. Between `begin` and `finish` the fleet takes the old keys and the new, while the master hands
 * each minion its new papers. Either step can be run again if it was cut short.
 */

interface Fleet {
  readonly config: MasterConfig;
  readonly paths: SetupPaths;
  readonly choices: Choices;
  readonly authority: Authority;
}

function openFleet(configDir: string): Fleet {
  const config = loadMasterConfig(configDir);
  const paths = setupPaths(config);
  const choices = storedChoices(paths.choices);
  if (!choices)
    throw new SetupError(
      `${configDir} was not set up by brine-master init. Name the master's config folder with -c DIR.`,
    );
  return { config, paths, choices, authority: Authority.read(paths.authority) };
}

function whoeverRunsThis(): Authorship {
  return { by: userInfo().username, author: { sudoUser: sudoUserIn(process.env) } };
}

const command = ({ config }: Fleet, step: string): string =>
  `${commandIn(config.configDir, "brine-master")} rotate ${step}`;

function restartSteps({ config, choices }: Fleet, units: string): string[] {
  if (choices.cluster.length === 0) return [`     systemctl restart ${units}`];
  return [
    `   Copy ${config.configDir} to the other brokers' hosts, run brine-master init there, and then on all at once:`,
    `     systemctl restart ${units.replace("brine-broker", "'brine-broker-*'")}`,
  ];
}

export async function beginRotation(configDir: string): Promise<number> {
  const fleet = openFleet(configDir);
  const { config, paths, choices, authority } = fleet;
  // In a cluster, a host to which the files were copied still has the last rotation's.
  if (!authority.isRotating) for (const file of Object.values(paths.nextCa)) rmSync(file, { force: true });
  await ensureCa(paths.nextCa);
  await writeAuthority(config, authority.withRotationBegun(whoeverRunsThis()));
  await writeFleetFiles(config, choices);
  say(
    authority.isRotating
      ? "A rotation is under way already."
      : "Made new signing keys and a new CA. The old ones work until you finish.",
    "1. Restart the master, which then sends each minion its new credential and the new CA:",
    ...restartSteps(fleet, "brine-master"),
    `2. Issue each other operator a new credential, and give them ${paths.bus} with it.`,
    "3. See who has yet to catch up, and then retire the old keys:",
    `     ${command(fleet, "status")}`,
    `     ${command(fleet, "finish")}`,
  );
  return EXIT.ok;
}

type Standing = ReplyOf<typeof readRotation>;

async function asOwnOperator<T>(
  { config, paths }: Fleet,
  work: (client: BrineClient) => Promise<T>,
): Promise<T> {
  const client = new BrineClient({ configDir: config.configDir, credentialFile: paths.operatorCredential });
  return work(client).finally(() => client.close());
}

/** Leaves out the folder's own credential, which `finish` renews. */
async function askStanding({ paths }: Fleet, client: BrineClient): Promise<Standing> {
  const standing = await client.ask(readRotation, {});
  if (standing.edition !== readBusProfile(paths.bus).edition) {
    throw new ExitError(
      EXIT.failed,
      "The leading master was started with other keys or addresses than this folder has. Restart every master, with this folder's files.",
    );
  }
  return { ...standing, operators: standing.operators.filter((name) => name !== client.user) };
}

function laggards({ minions, operators }: Standing): string[] {
  return [
    ...minions.map(({ minion, connected, evidence }) =>
      connected
        ? `  minion ${minion}: connected. If it stays listed, upgrade Brine there, or see its log.`
        : `  minion ${minion}: ${evidence}. It catches up when it connects.`,
    ),
    ...operators.map(
      (name) => `  operator ${name}: needs a new credential (brine-key --issue-operator), and bus.json.`,
    ),
  ];
}

/** Exits with 0 once nobody is behind. */
export async function showRotation(configDir: string): Promise<number> {
  const fleet = openFleet(configDir);
  const standing = await asOwnOperator(fleet, (client) => askStanding(fleet, client));
  const behind = laggards(standing);
  say(
    standing.isRotating
      ? "A rotation is under way, and the old keys still work."
      : "No rotation is under way.",
    ...(behind.length > 0
      ? ["These have not caught up:", ...behind]
      : ["Every minion and operator has caught up."]),
    ...(standing.isRotating && behind.length === 0
      ? [`Retire the old keys with: ${command(fleet, "finish")}`]
      : []),
  );
  return behind.length > 0 ? EXIT.failed : EXIT.ok;
}

export async function finishRotation(configDir: string, force: boolean): Promise<number> {
  const fleet = openFleet(configDir);
  const { config, paths, choices } = fleet;
  if (!fleet.authority.isRotating)
    throw new ExitError(EXIT.failed, `No rotation is under way. Begin one with: ${command(fleet, "begin")}`);
  if (existsSync(paths.nextCa.certFile) && !existsSync(paths.nextCa.keyFile))
    throw new SetupError(
      `The brokers need new certificates, but ${paths.nextCa.keyFile} is missing. Put it back.`,
    );
  // That the master answers also proves that the folder's credential isn't revoked, which renewing it would undo.
  const [behind, own] = await asOwnOperator(fleet, async (client) => [
    laggards(await askStanding(fleet, client)),
    (await client.ask(listOperators, {})).find(
      ({ name, state }) => name === client.user && state === "issued",
    ),
  ]);
  if (!own)
    throw new ExitError(
      EXIT.failed,
      `${paths.operatorCredential} is not a listed operator's. Put an admin's there.`,
    );
  if (behind.length > 0 && !force) {
    const remedy =
      "Wait for them, or delete the keys of hosts that are gone. With --force, each must be given a new join file or credential by hand.";
    throw new ExitError(
      EXIT.failed,
      ["Nothing was changed, since these would be cut off:", ...behind, remedy].join("\n"),
    );
  }
  const authority = fleet.authority.withRotationFinished(whoeverRunsThis());
  if (existsSync(paths.nextCa.certFile)) {
    // Copied, so that the pair is still there for another run if this one is cut short.
    await writeSecret(paths.ca.keyFile, readFileSync(paths.nextCa.keyFile, "utf8"));
    renameSync(paths.nextCa.certFile, paths.ca.certFile);
  }
  rmSync(paths.nextCa.keyFile, { force: true });
  const { key } = readCredential(paths.operatorCredential, "");
  const jwt = await authority.operatorUserJwt(own.name, own.role, key.publicKey);
  await writeSecret(paths.operatorCredential, formatCredential({ jwt, key }));
  await writeJobcacheCredential(config, authority);
  await writeAuthority(config, authority);
  await writeFleetFiles(config, choices);
  say(
    "The old signing keys and the old CA are retired once the services restart.",
    ...(behind.length > 0
      ? [
          "These are then cut off, until they get a new join file or credential:",
          ...behind.map((line) => line.replace(/: .*/, "")),
        ]
      : []),
    "1. Restart the services now, and brine-api if you run it; until then, commands on this host can't connect:",
    ...restartSteps(fleet, "brine-broker brine-master brine-jobcache"),
    `2. Use the new ${paths.join} for new hosts. Every join file from before the rotation is refused.`,
    "3. Take a new backup. Minions won't trust a master that is restored from before the rotation.",
  );
  return EXIT.ok;
}
