import { createHash, createHmac, pbkdf2Sync, randomBytes } from "node:crypto";

export type PasswordScheme = "md5" | "scram-sha-256";

const MD5 = /^md5[0-9a-f]{32}$/;
const SCRAM = /^SCRAM-SHA-256\$(\d+):([^$]+)\$[^:]+:.+$/;
const SCRAM_ITERATIONS = 4096;

function isHash(password: string): boolean {
  return MD5.test(password) || SCRAM.test(password);
}

function md5(role: string, password: string): string {
  return `md5${createHash("md5").update(password).update(role).digest("hex")}`;
}

/** SASLprep, as clients apply it at login. They take a password with a prohibited character as it is. */
function prepared(password: string): string {
  const mapped = password.replace(/\p{Zs}/gu, " ").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return /[\p{C}\p{Emoji_Presentation}]/u.test(mapped) ? password : mapped.normalize("NFKC");
}

/** RFC 5802's keys, in the form of `pg_authid`. */
function scram(password: string, salt: Buffer, iterations: number): string {
  const salted = pbkdf2Sync(prepared(password), salt, iterations, 32, "sha256");
  const key = (name: string) => createHmac("sha256", salted).update(name).digest();
  const keys = [createHash("sha256").update(key("Client Key")).digest(), key("Server Key")];
  const encoded = keys.map((bytes) => bytes.toString("base64")).join(":");
  return `SCRAM-SHA-256$${iterations}:${salt.toString("base64")}$${encoded}`;
}

/** Hashing it here keeps the password out of the server's log. */
export function hashPassword(role: string, password: string, scheme: PasswordScheme): string {
  if (isHash(password)) return password;
  return scheme === "md5" ? md5(role, password) : scram(password, randomBytes(16), SCRAM_ITERATIONS);
}

/** With no scheme, a hash of either kind will do. */
export function passwordMatches(
  role: string,
  password: string,
  stored: string,
  scheme: PasswordScheme | undefined,
): boolean {
  if (isHash(password) || password === "") return password === stored;
  const [, iterations, salt] = SCRAM.exec(stored) ?? [];
  if (salt === undefined) return scheme !== "scram-sha-256" && stored === md5(role, password);
  return scheme !== "md5" && stored === scram(password, Buffer.from(salt, "base64"), Number(iterations));
}
