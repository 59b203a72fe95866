import { readFileSync } from "node:fs";
import * as v from "valibot";
import { countField, validate } from "../protocol/index.ts";
import { NKey } from "./nkey.ts";

export interface Credential {
  readonly jwt: string;
  readonly key: NKey;
}

/** Where the brokers are, and whose certificate to trust: the file `bus.json`. */
const busProfileSchema = v.object({
  format: v.literal(1),
  brokers: v.pipe(v.array(v.string()), v.minLength(1)),
  /** PEM. Without it, only a broker on loopback is allowed. */
  ca: v.optional(v.string()),
  /** Grows whenever the two above change, and then the master sends each minion new papers. */
  edition: v.optional(countField),
});
export type BusProfile = v.InferOutput<typeof busProfileSchema>;

/** All that a host needs to ask for a key: the file `join.json`. */
const joinFileSchema = v.object({
  ...busProfileSchema.entries,
  /** The master's exchange key, in base64. */
  masterKey: v.pipe(v.string(), v.base64(), v.length(44)),
  /** A credential that can do nothing but ask. */
  enrolment: v.string(),
});
export type JoinFile = v.InferOutput<typeof joinFileSchema>;

/** A file that Brine's set-up writes is missing or damaged. */
export class SetupError extends Error {
  override name = "SetupError";
}

export function readSetupFile<T>(path: string, remedy: string, parse: (text: string) => T): T {
  try {
    return parse(readFileSync(path, "utf8").replace(/^\uFEFF/, ""));
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const problems: Record<string, string> = {
      ENOENT: "does not exist",
      EACCES: "is not readable by this user",
    };
    // A JSON error quotes the text, which holds secrets.
    const damage = `is damaged (${cause instanceof SyntaxError ? "not JSON" : message})`;
    throw new SetupError(`${path} ${problems[code ?? ""] ?? damage}. ${remedy}`, { cause });
  }
}

export function readBusProfile(path: string): BusProfile {
  const remedy = "Name the master's config folder with -c DIR, or create one with `brine-master init`.";
  return readSetupFile(path, remedy, (text) => validate(busProfileSchema, JSON.parse(text)));
}

export function readJoinFile(path: string): JoinFile {
  const remedy = "Copy join.json from the master's config folder, and run `brine-minion join FILE`.";
  return readSetupFile(path, remedy, (text) => {
    const join = validate(joinFileSchema, JSON.parse(text));
    parseCredential(join.enrolment);
    return join;
  });
}

export function readCredential(path: string, remedy: string): Credential {
  return readSetupFile(path, remedy, parseCredential);
}

/** Reads NATS's own `.creds` format. */
export function parseCredential(text: string): Credential {
  const [jwt, seed] = Array.from(text.matchAll(/^-{3,}BEGIN [^\n]*\n\s*(\S+)/gm), (match) => match[1]);
  if (!jwt || !seed) throw new TypeError("not a NATS credential");
  return { jwt, key: new NKey(seed) };
}

export function formatCredential({ jwt, key }: Credential): string {
  const block = (title: string, body: string): string =>
    `-----BEGIN ${title}-----\n${body}\n------END ${title}------\n`;
  return `${block("NATS USER JWT", jwt)}\n${block("USER NKEY SEED", key.seed)}`;
}

const claimsSchema = v.object({ name: v.string(), sub: v.string(), iss: v.optional(v.string()) });

function claimsOf(jwt: string): v.InferOutput<typeof claimsSchema> {
  return validate(claimsSchema, JSON.parse(Buffer.from(jwt.split(".")[1] ?? "", "base64url").toString()));
}

/** The public key that signed a JWT, by its own word. */
export function signerOf(jwt: string): string | undefined {
  return claimsOf(jwt).iss;
}

/** The name and the public key that a credential was issued to. The broker, not this, verifies them. */
export function holderOf(jwt: string): { name: string; publicKey: string } {
  const { name, sub } = claimsOf(jwt);
  return { name, publicKey: sub };
}
