import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { operatorPermissions } from "../../libs/authority/permissions.ts";
import { ExchangeKey, formatCredential, NKey } from "../../libs/bus/index.ts";
import { loadMasterConfig, loadMinionConfig } from "../../libs/config/index.ts";

/**
 * Keys, credentials and configuration, made once for all seeds. The keys and the sealing are real. The JWTs are
 * unsigned, since signing one waits for a thread, which no seed could schedule.
 */

const folder = mkdtempSync(join(tmpdir(), "brine-simulator-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

const remembered = new Map();
function once(name: string, make) {
  if (!remembered.has(name)) remembered.set(name, make());
  return remembered.get(name);
}

export const keyOf = (name: string): NKey =>
  once(`key ${name}`, () => NKey.generate("user", createHash("sha256").update(name).digest()));

const jwtOf = (claims: object): string => `x.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;

export const claimsOf = (jwt: string) => JSON.parse(Buffer.from(jwt.split(".")[1], "base64url").toString());

function credentialOf(name: string, account: string, rights = {}) {
  const key = keyOf(name);
  return { key, jwt: jwtOf({ name, account, sub: key.publicKey, iat: 0, nats: rights }) };
}

const exchangeKey = new ExchangeKey(keyOf("master"));
export const BROKERS = ["127.0.0.1:4222"];
export const JOBCACHE_CREDENTIAL = credentialOf("jobcache", "core");
export const JOIN_FILE = {
  format: 1,
  brokers: BROKERS,
  masterKey: exchangeKey.publicKey.toString("base64"),
  enrolment: formatCredential(credentialOf("enrolment", "edge")),
};

export function authorityOn(clock) {
  const issue = async (name, account, sub) =>
    jwtOf({ name, account, sub, iat: Math.floor(clock.wall() / 1000) });
  return {
    seeds: { firstAdmin: { name: "admin", publicKey: keyOf("admin").publicKey } },
    exchangeKey,
    core: { publicKey: "core" },
    edge: { publicKey: "edge" },
    minionJwt: (minion, publicKey) => issue(minion, "edge", publicKey),
    operatorUserJwt: (name, _role, publicKey) => issue(name, "core", publicKey),
    edgeJwt: async (revocations) => jwtOf({ account: "edge", revocations }),
    coreJwt: async (revocations) => jwtOf({ account: "core", revocations }),
    masterCredential: async () => credentialOf("master", "core"),
    systemCredential: async () => credentialOf("master", "system"),
  };
}

function configFolder(files: Record<string, unknown>): string {
  const path = join(folder, String(remembered.size));
  mkdirSync(path);
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(path, name), typeof content === "string" ? content : JSON.stringify(content));
  return path;
}

const root_dir = join(folder, "root");

export const masterConfig = (settings: object) =>
  once(`master ${JSON.stringify(settings)}`, () =>
    loadMasterConfig(configFolder({ master: { root_dir, ...settings } })),
  );

export const minionConfig = (id: string) =>
  once(`minion ${id}`, () =>
    loadMinionConfig(configFolder({ minion: { id, root_dir, mine_enabled: false } })),
  );

export const clientOptions = (name: string) =>
  once(`operator ${name}`, () => {
    const credential = formatCredential(credentialOf(name, "core", operatorPermissions(name, "admin")));
    const configDir = configFolder({ "bus.json": { format: 1, brokers: BROKERS }, creds: credential });
    return { configDir, credentialFile: join(configDir, "creds") };
  });
