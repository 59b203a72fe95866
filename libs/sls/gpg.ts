import { isUtf8 } from "node:buffer";
import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ExecutionError } from "../execution/index.ts";
import { type Dict, isDict, pythonStr, type Value } from "../python/index.ts";
import type { BoundedCache } from "../roots/index.ts";
import { isEmptyValue, markEmptyValue } from "../yaml/index.ts";

export interface GpgSettings {
  readonly keydir: string;
  /** When false, a block that can't be decrypted stays as it is. */
  readonly mustSucceed: boolean;
}

class GpgError extends ExecutionError {
  override name = "GpgError";
}

export interface GpgCache {
  /** What gpg made of each block: the plain bytes, or why it failed and until when that answer stands. */
  readonly blocks: BoundedCache<string, Buffer | { problem: string; keyring: string; expiresAt: number }>;
  onRun?(): void;
  /** Hears what each block holds, whether gpg ran or not. */
  onPlain?(plain: Buffer): void;
}

const BEGIN = "-----BEGIN PGP MESSAGE-----";
const END = "-----END PGP MESSAGE-----";
const TIMEOUT_MS = 10_000;
const MAX_PLAIN_BYTES = 16 * 1024 * 1024;
/** Long enough that a fleet doesn't start gpg once a minion for the same bad block. */
const FAILURE_LIFE_MS = 2000;

/** A copy of `value` in which every PGP message within a text is decrypted. */
export function decryptValue(value: Value, settings: GpgSettings, cache?: GpgCache): Value {
  const copies = new Map<Value, Value>();
  const visit = (item: Value, keys: readonly Value[]): Value => {
    if (typeof item === "string") return decryptText(item, keys, settings, cache);
    if (!Array.isArray(item) && !isDict(item)) return item;
    let copy = copies.get(item);
    if (copy) return copy;
    if (Array.isArray(item)) copy = item.map((member, index) => visit(member, [...keys, index]));
    else {
      copy = new Map();
      for (const [key, member] of item) {
        copy.set(key, visit(member, [...keys, key]));
        if (member === null && isEmptyValue(item, key)) markEmptyValue(copy, key);
      }
    }
    copies.set(item, copy);
    return copy;
  };
  return visit(value, []);
}

function decryptText(text: string, keys: readonly Value[], settings: GpgSettings, cache?: GpgCache): Value {
  const parts: Buffer[] = [];
  let done = 0;
  for (let begin = text.indexOf(BEGIN); begin >= 0; begin = text.indexOf(BEGIN, done)) {
    const end = text.indexOf(END, begin);
    if (end < 0) break;
    const block = text.slice(begin, end + END.length);
    const plain = decryptBlock(block.replaceAll("\\n", "\n"), settings.keydir, cache);
    if (typeof plain === "string" && settings.mustSucceed) {
      const place = keys.length > 0 ? ` under ${keys.map(pythonStr).join(":")}` : "";
      throw new GpgError(`the PGP message${place} cannot be decrypted: ${plain}`);
    }
    if (typeof plain !== "string") cache?.onPlain?.(plain);
    parts.push(Buffer.from(text.slice(done, begin)), typeof plain === "string" ? Buffer.from(block) : plain);
    done = end + END.length;
  }
  if (done === 0) return text;
  const bytes = Buffer.concat([...parts, Buffer.from(text.slice(done))]);
  let length = bytes.length;
  while (bytes[length - 1] === 0x0a) length--;
  const trimmed = bytes.subarray(0, length);
  return isUtf8(trimmed) ? trimmed.toString() : new Uint8Array(trimmed);
}

/** The plain bytes, or the reason for failing. */
function decryptBlock(block: string, keydir: string, cache?: GpgCache): Buffer | string {
  const key = `${keydir}\0${block}`;
  const known = cache?.blocks.get(key);
  if (Buffer.isBuffer(known)) return known;
  const keyring = keyringState(keydir);
  if (known?.keyring === keyring && known.expiresAt > Date.now()) return known.problem;
  cache?.onRun?.();
  const plain = runGpg(block, keydir);
  const entry =
    typeof plain === "string" ? { problem: plain, keyring, expiresAt: Date.now() + FAILURE_LIFE_MS } : plain;
  cache?.blocks.set(key, entry, key.length + plain.length);
  return plain;
}

function isDenied(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ENOENT";
  }
}

/** The first part of the keyring that this user can't read, or else its secret keys' files. */
function surveyKeyring(keydir: string): { denied: string } | { secretKeys: string[] } {
  const secrets = join(keydir, "private-keys-v1.d");
  const closed = [keydir, secrets].find((folder) => isDenied(folder, constants.R_OK | constants.X_OK));
  if (closed) return { denied: closed };
  const isFolder = statSync(secrets, { throwIfNoEntry: false })?.isDirectory();
  const secretKeys = isFolder ? readdirSync(secrets).map((name) => join(secrets, name)) : [];
  const files = [join(keydir, "pubring.kbx"), join(keydir, "pubring.gpg"), ...secretKeys];
  const denied = files.find((file) => isDenied(file, constants.R_OK));
  return denied ? { denied } : { secretKeys };
}

/** `gpg_keydir`, which counts from the config folder. */
export function keyringFolder(opts: Dict): string {
  const configDir =
    opts.get("config_dir") ?? dirname(pythonStr(opts.get("conf_file") ?? "/etc/brine/master"));
  return resolve(pythonStr(configDir), pythonStr(opts.get("gpg_keydir") || "gpgkeys"));
}

/** Differs once a key is imported or the keyring is opened to this user, and not when gpg merely runs. */
export function keyringState(keydir: string): string {
  return JSON.stringify([surveyKeyring(keydir), isDenied(keydir, constants.W_OK)]);
}

function runGpg(block: string, keydir: string): Buffer | string {
  const keyring = surveyKeyring(keydir);
  const handOver = `Give the folder to that user: chown -R ${process.getuid?.()} ${keydir}`;
  if (!("denied" in keyring) && !existsSync(keydir))
    return `the keyring folder ${keydir} does not exist. Set gpg_keydir`;
  const options = ["--batch", "--no-tty", "--no-auto-key-retrieve", "--status-fd", "2", "--decrypt"];
  const run = spawnSync("gpg", ["--homedir", keydir, ...options], {
    input: block,
    timeout: TIMEOUT_MS,
    maxBuffer: MAX_PLAIN_BYTES,
  });
  const code = (run.error as NodeJS.ErrnoException | undefined)?.code;
  if (code === "ENOENT") return "the gpg program is not installed";
  if (code === "ETIMEDOUT") return `gpg gave no answer in ${TIMEOUT_MS / 1000} s`;
  if (code === "ENOBUFS") return `it holds more than ${MAX_PLAIN_BYTES} bytes`;
  const status = String(run.stderr);
  // gpg exits with an error when it merely can't check a signature, so its status lines decide.
  if (run.status === 0 || status.includes("[GNUPG:] DECRYPTION_OKAY")) return run.stdout;
  // gpg takes a key that it can't read for one that isn't there.
  if ("denied" in keyring) return `the user that runs Brine can't read ${keyring.denied}. ${handOver}`;
  if (isDenied(keydir, constants.W_OK) && /agent/.test(status))
    return `the user that runs Brine can't write to ${keydir}, where gpg starts its agent. ${handOver}, and restart the master`;
  const wanted = /^\[GNUPG:\] NO_SECKEY (\w+)/m.exec(status)?.[1];
  if (wanted) return `${keydir} has no secret key ${wanted}. Import it, or set gpg_keydir`;
  if (!/^\[GNUPG:\] (ENC_TO|NEED_PASSPHRASE)/m.test(status)) {
    return "it is damaged. Write it as a | block, so that YAML keeps its line breaks";
  }
  return `gpg failed. Check that the key in ${keydir} is readable and has no passphrase`;
}
