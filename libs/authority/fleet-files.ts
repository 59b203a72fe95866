import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import * as v from "valibot";
import { type BusProfile, formatCredential, type JoinFile, NKey, readSetupFile } from "../bus/index.ts";
import { type MasterConfig, masterPaths } from "../config/index.ts";
import { writeFileAtomic } from "../host/system/index.ts";
import { timeField, validate } from "../protocol/index.ts";
import { Authority } from "./authority.ts";

export async function writeSecret(path: string, text: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, text, { mode: 0o600 });
}

const asJson = (data: object): string => `${JSON.stringify(data, null, 2)}\n`;

/** Makes a fleet's keys, with credentials for its first admin and its jobcache. */
export async function createAuthority(config: MasterConfig, adminName: string): Promise<Authority> {
  const paths = masterPaths(config);
  const key = NKey.generate("user");
  const authority = Authority.generate({ name: adminName, publicKey: key.publicKey });
  const jwt = await authority.operatorUserJwt(adminName, "admin", key.publicKey);
  await writeSecret(paths.operatorCredential, formatCredential({ jwt, key }));
  await writeJobcacheCredential(config, authority);
  // Last, since its presence means that set-up is done.
  await writeAuthority(config, authority);
  return authority;
}

export async function writeJobcacheCredential(config: MasterConfig, authority: Authority): Promise<void> {
  const paths = masterPaths(config);
  await writeSecret(paths.jobcacheCredential, formatCredential(await authority.jobcacheCredential()));
}

export function writeAuthority(config: MasterConfig, authority: Authority): Promise<void> {
  return writeSecret(masterPaths(config).authority, asJson(authority.seeds));
}

/**
 * The file `moved.json`, which a restore or a growth to a cluster leaves. It tells every master that the fleet has a
 * log already, and which jobs may have gone further than that log knows.
 */
const moveSchema = v.object({ stopsJobsBefore: v.optional(timeField) });
type Move = v.InferOutput<typeof moveSchema>;

export function readMove(config: MasterConfig): Move | undefined {
  const { moved } = masterPaths(config);
  if (!existsSync(moved)) return undefined;
  return readSetupFile(moved, "Copy it from the host on which it was written.", (text) =>
    validate(moveSchema, JSON.parse(text)),
  );
}

export function writeMove(config: Parameters<typeof masterPaths>[0], move: Move): Promise<void> {
  return writeFileAtomic(masterPaths(config).moved, asJson(move), { mode: 0o644 });
}

/** Writes `bus.json`, `join.json` and the API's credential. They can be written again at any time. */
export async function writeBusFiles(
  config: MasterConfig,
  authority: Authority,
  bus: Omit<BusProfile, "format">,
): Promise<JoinFile> {
  const paths = masterPaths(config);
  const profile: BusProfile = { format: 1, ...bus };
  const join: JoinFile = {
    ...profile,
    masterKey: authority.exchangeKey.publicKey.toString("base64"),
    enrolment: formatCredential(await authority.enrolmentCredential()),
  };
  await writeFileAtomic(paths.bus, asJson(profile), { mode: 0o644 });
  await writeSecret(paths.join, asJson(join));
  await writeSecret(paths.apiCredential, formatCredential(await authority.apiCredential()));
  return join;
}
