import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Term } from "../term.ts";

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const BROKER_NAMES = ["broker", "broker-1", "broker-2", "broker-3", "broker-4", "broker-5"];

/** The earliest expiry among the certificates. One that can't be read counts as long expired. */
function expiryOf(readPem: () => string): number {
  try {
    const all = readPem().match(PEM) ?? [""];
    return Math.min(...all.map((each) => Date.parse(new X509Certificate(each).validTo)));
  } catch {
    return 0;
  }
}

/**
 * When each certificate expires: `ca`, each broker's file, and `in_use`, the one that this master's broker showed.
 * That one stays old until the broker is restarted. Without TLS there are none.
 */
export function certificateExpiries({ bus, config, connection }: Term): Map<string, number> {
  const { ca } = bus;
  if (ca === undefined) return new Map();
  const { pkiDir, configDir } = config.lastGood;
  const inFiles = BROKER_NAMES.flatMap((name) => {
    const file = join(pkiDir, `${name}.crt`);
    const isUsed = existsSync(join(configDir, `${name}.conf`)) && existsSync(file);
    return isUsed ? [[name, expiryOf(() => readFileSync(file, "utf8"))] as const] : [];
  });
  const expiries = new Map([["ca", expiryOf(() => ca)], ...inFiles]);
  const inUse = connection.certifiedUntil?.();
  return inUse === undefined ? expiries : expiries.set("in_use", inUse);
}
