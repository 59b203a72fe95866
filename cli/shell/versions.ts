import { arch, release, type } from "node:os";
import { VERSION } from "../../libs/protocol/version.ts";

export function versionsReport(): string {
  const { node, v8, openssl } = process.versions;
  const rows = {
    Brine: VERSION,
    "Node.js": node,
    V8: v8,
    OpenSSL: openssl,
    System: `${type()} ${release()} ${arch()}`,
  };
  return Object.entries(rows)
    .map(([name, version]) => `${name.padStart(8)}: ${version}\n`)
    .join("");
}
