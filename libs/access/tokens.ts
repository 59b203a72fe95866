import { createHash, randomBytes } from "node:crypto";

/** The secret of a session or a token. */
export function newToken(): string {
  return randomBytes(32).toString("hex");
}

export function hashOfToken(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}

/** What names a token in the log and in listings. */
export function idOfHash(hash: string): string {
  return hash.slice(0, 16);
}
