import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { type BusProfile, formatCredential, type JoinFile, NKey } from "../bus/index.ts";
import { type MasterConfig, masterPaths } from "../config/index.ts";
import { writeFileAtomic } from "../host/system/index.ts";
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
  await writeSecret(paths.jobcacheCredential, formatCredential(await authority.jobcacheCredential()));
  // Last, since its presence means that set-up is done.
  await writeSecret(paths.authority, asJson(authority.seeds));
  return authority;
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
