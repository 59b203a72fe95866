import {
  type ArgumentsOf,
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  query,
} from "../../execution/index.ts";
import { outputLines, tryTool } from "../../host/system/index.ts";
import { type Dict, dict, hashAlgorithm, hexDigest } from "../../python/index.ts";
import { hostName, knownHostParams } from "../common/known-hosts.ts";
import { type HostKey, hashedLabel, hostLabel, openKnownHosts, parseHostKey } from "./known-hosts-file.ts";

type Request = Partial<ArgumentsOf<typeof knownHostParams>> & { hostname: string };

function digestOf(key: string, type = "sha256"): string {
  const algorithm = hashAlgorithm(type.toLowerCase());
  if (!algorithm) throw new ExecutionError(`The fingerprint_hash_type ${type} is not supported.`);
  return hexDigest(algorithm, Buffer.from(key, "base64"));
}

export function fingerprintOf(key: string, type?: string): string {
  return digestOf(key, type).replace(/..(?!$)/g, "$&:");
}

function described(keys: readonly HostKey[], { fingerprint_hash_type: type }: Request): Dict[] | null {
  if (keys.length === 0) return null;
  return keys.map((entry) => dict({ ...entry, fingerprint: fingerprintOf(entry.key, type) }));
}

/** A fingerprint is in Salt's hexadecimal, or as `ssh-keygen -l` prints it. */
function isWanted({ key }: HostKey, request: Request): boolean {
  const { fingerprint } = request;
  if (request.key) return key === request.key.trim();
  if (!fingerprint) return true;
  if (fingerprint.startsWith("SHA256:"))
    return digestOf(key) === Buffer.from(fingerprint.slice(7), "base64").toString("hex");
  const hex = fingerprint.toLowerCase().replace(/^md5|:/g, "");
  return digestOf(key, request.fingerprint_hash_type ?? (hex.length === 32 ? "md5" : "sha256")) === hex;
}

async function scan(
  { hostname, port, enc, timeout = 5 }: Request,
  context: ExecutionContext,
): Promise<HostKey[]> {
  const options = [...(port ? ["-p", `${port}`] : []), ...(enc ? ["-t", enc] : []), "-T", `${timeout}`];
  const { stdout } = await tryTool(context, ["ssh-keyscan", ...options, hostname]);
  return outputLines(stdout).flatMap((line) => parseHostKey(line) ?? []);
}

function labelled(keys: readonly HostKey[], request: Request): HostKey[] {
  const label = hostLabel(request.hostname, request.port);
  return keys.map((entry) => ({ ...entry, hostname: request.hash_known_hosts ? hashedLabel(label) : label }));
}

/** A key begins with its type, after four bytes of length. */
function givenKey({ hostname, key = "" }: Request): HostKey {
  const bytes = Buffer.from(key, "base64");
  const enc = bytes.length > 4 ? bytes.toString("latin1", 4, 4 + bytes.readUInt32BE()) : "";
  if (!/^[\w@.-]+$/.test(enc))
    throw new ExecutionError("'key' is not an SSH public key. Give only its base64 part.");
  return { hostname, enc, key: key.trim() };
}

async function setKnownHost(request: Request, context: ExecutionContext): Promise<Dict> {
  const file = await openKnownHosts(request);
  const label = hostLabel(request.hostname, request.port);
  const stored = file.keysOf(label);
  const exists = dict({ status: "exists", keys: stored.map(({ key }) => key) });
  const failure = (error: string) => dict({ status: "error", error });
  if ((request.key || request.fingerprint) && stored.some((entry) => isWanted(entry, request))) return exists;
  const offered = request.key ? [givenKey(request)] : await scan(request, context);
  if (offered.length === 0) return failure("Unable to receive remote host keys");
  // A fingerprint vouches for one key, and not for whatever else the peer sent.
  const trusted = offered.filter((entry) => isWanted(entry, request));
  if (trusted.length === 0)
    return failure("The host's keys were received, but none has the fingerprint that you gave");
  if (trusted.some(({ key }) => stored.some((entry) => entry.key === key))) return exists;
  file.forget(label, ({ enc }) => trusted.some((entry) => entry.enc === enc));
  const added = labelled(trusted, request);
  await file.save(added);
  return dict({ status: "updated", old: described(stored, request), new: described(added, request) });
}

const { user, key, fingerprint, config, port, enc, hash_known_hosts, timeout, fingerprint_hash_type } =
  knownHostParams;
const host = { user, hostname: hostName };

export const knownHostFunctions: ExecutionModule = {
  get_known_host_entries: query(
    "Gives a host's keys from a known-hosts file, or None.",
    { ...host, config, port, fingerprint_hash_type },
    async (named) =>
      described((await openKnownHosts(named)).keysOf(hostLabel(named.hostname, named.port)), named),
  ),
  recv_known_host_entries: action(
    "Asks a host for its public keys, and gives them, or None.",
    { hostname: hostName, enc, port, hash_known_hosts, timeout, fingerprint_hash_type },
    async (named, context) => described(labelled(await scan(named, context), named), named),
  ),
  check_known_host: query(
    "Answers exists, update or add: whether a known-hosts file has this key for a host, another, or none.",
    { ...host, key, fingerprint, config, port, fingerprint_hash_type },
    async (named) => {
      const stored = (await openKnownHosts(named)).keysOf(hostLabel(named.hostname, named.port));
      if (stored.length === 0) return "add";
      return stored.some((entry) => isWanted(entry, named)) ? "exists" : "update";
    },
  ),
  set_known_host: action(
    "Puts a host's key into a known-hosts file: the given one, or else what the host offers.",
    { ...host, ...knownHostParams },
    setKnownHost,
  ),
  rm_known_host: action(
    "Takes a host's keys out of a known-hosts file.",
    { ...host, config, port },
    async (named) => {
      const file = await openKnownHosts(named);
      const label = hostLabel(named.hostname, named.port);
      if (file.keysOf(label).length === 0)
        return dict({ status: "removed", comment: `${file.path} had no key for ${label}` });
      file.forget(label, () => true);
      await file.save([]);
      return dict({ status: "removed", comment: `Removed ${label} from ${file.path}` });
    },
  ),
};
