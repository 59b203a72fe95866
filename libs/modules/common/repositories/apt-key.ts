import { createHash } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ArgumentsOf, ExecutionError, flag, listOf, optional, text } from "../../../execution/index.ts";
import { matching } from "../../../host/files/index.ts";
import { resolveSource } from "../../../host/sources/index.ts";
import { runTool, tryTool, unlessMissing } from "../../../host/system/index.ts";
import type { AptEntry } from "./apt-line.ts";
import { filesIn, type PlanContext, type RepositoryPlan } from "./repository.ts";

export const keyParams = {
  key_url: optional(text),
  key_text: optional(text),
  keyid: optional(listOf(matching("a key id in hexadecimal", /^(0x)?[\da-f]{8,64}$/i))),
  keyserver: optional(text),
  aptkey: optional(flag),
  allow_insecure_key: optional(flag),
};
type KeyRequest = ArgumentsOf<typeof keyParams>;

const ARMOR = /-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----/gs;
/** The first byte of an OpenPGP public-key packet, in the old framings and the new. */
const KEY_PACKET_TAGS = [0x98, 0x99, 0x9a, 0xc6];

/** Where a key goes when the entry has no `signed-by`: apt then trusts it for every repository. */
export function sharedKeyPath({ uri, dist, type }: AptEntry): string {
  const digest = createHash("sha256")
    .update(`${type} ${uri.replace(/\/+$/, "")} ${dist}`)
    .digest("hex");
  return `/etc/apt/trusted.gpg.d/brine-${digest.slice(0, 16)}.gpg`;
}

/** The key file to write, or `undefined` when no key is asked for or it is in place. */
export async function planKey(
  entry: AptEntry,
  request: KeyRequest,
  context: PlanContext,
): Promise<{ path: string; content: Buffer } | undefined> {
  const given = [request.key_url, request.key_text, request.keyid].filter((way) => way !== undefined);
  if (given.length > 1) throw new ExecutionError("Give only one of key_url, key_text and keyid.");
  if (!request.keyid !== !request.keyserver)
    throw new ExecutionError("keyid and keyserver are needed together.");
  if (given.length === 0) return undefined;
  const signedBy = entry.options.get("signed-by");
  if (signedBy === undefined ? request.aptkey === false : !/^\/[^,]+$/.test(signedBy)) {
    throw new ExecutionError("The key needs a place: give signed-by as the absolute path of one file.");
  }
  const path = signedBy ?? sharedKeyPath(entry);
  const current = await unlessMissing(readFile(path));
  if (request.keyid && current && (await holdsKeys(path, request.keyid, context))) return undefined;
  if (request.keyid && context.test) return { path, content: Buffer.alloc(0) };
  const key = unarmor(await obtainKey(request, context));
  if (!KEY_PACKET_TAGS.includes(key[0] ?? 0))
    throw new ExecutionError("The key is not an OpenPGP public key.");
  if (current && unarmor(current).equals(key)) return undefined;
  return { path, content: keyFileContent(path, key) };
}

async function obtainKey(request: KeyRequest, context: PlanContext): Promise<Buffer> {
  const { key_url: url, keyid, keyserver } = request;
  if (keyid) {
    return withKeyring(async (gpg) => {
      await runTool(context, [...gpg, `--keyserver=${keyserver}`, "--recv-keys", ...keyid]);
      return Buffer.from(await runTool(context, [...gpg, "--armor", "--export", ...keyid]));
    });
  }
  if (url === undefined) return Buffer.from(request.key_text ?? "");
  if (request.allow_insecure_key === false && /^http:/i.test(url)) {
    throw new ExecutionError("key_url uses plain http, which allow_insecure_key: False forbids. Use https.");
  }
  const wanted = { name: url, source: [{ source: url }], skip_verify: true, keep_source: false };
  const source = await resolveSource(wanted, context);
  try {
    return await readFile(await source.fetch());
  } finally {
    source.release?.();
  }
}

/** Takes keys out of the keyrings that apt trusts for every repository, and deletes one that this empties. */
export async function planKeyRemoval(
  ids: readonly string[],
  context: PlanContext,
): Promise<RepositoryPlan["files"]> {
  const files: RepositoryPlan["files"] = new Map();
  const folder = "/etc/apt/trusted.gpg.d";
  for (const path of [
    "/etc/apt/trusted.gpg",
    ...(await filesIn(folder, ".gpg")),
    ...(await filesIn(folder, ".asc")),
  ]) {
    await withKeyring(async (gpg) => {
      const { stdout } = await tryTool(context, [...gpg, "--with-colons", "--show-keys", path]);
      const held = Array.from(
        stdout.matchAll(/^pub:.*\n(?:rvk:.*\n)*fpr:+(\w+):/gm),
        ([, fingerprint = ""]) => fingerprint,
      );
      const kept = held.filter((fingerprint) => !ids.some((id) => fingerprint.endsWith(spelledId(id))));
      if (kept.length === held.length) return;
      if (kept.length === 0) return void files.set(path, undefined);
      await runTool(context, [...gpg, "--no-autostart", "--import", path]);
      files.set(
        path,
        keyFileContent(
          path,
          unarmor(Buffer.from(await runTool(context, [...gpg, "--armor", "--export", ...kept]))),
        ),
      );
    });
  }
  return files;
}

function spelledId(id: string): string {
  return id.toUpperCase().replace(/^0X/, "");
}

function keyFileContent(path: string, key: Buffer): Buffer {
  return path.endsWith(".asc") ? armor(key) : key;
}

async function holdsKeys(path: string, ids: readonly string[], context: PlanContext): Promise<boolean> {
  const { stdout } = await withKeyring((gpg) =>
    tryTool(context, [...gpg, "--with-colons", "--show-keys", path]),
  );
  return ids.every((id) => stdout.includes(`${spelledId(id)}:`));
}

/** gpg's helpers end by themselves once their home folder is gone. */
async function withKeyring<T>(work: (gpg: string[]) => Promise<T>): Promise<T> {
  const home = await mkdtemp(join(tmpdir(), "brine-gpg-"));
  try {
    return await work(["gpg", "--batch", `--homedir=${home}`]);
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}

function unarmor(content: Buffer): Buffer {
  const blocks = Array.from(content.toString("latin1").matchAll(ARMOR), ([, body = ""]) => {
    const lines = body.split("\n").map((line) => line.trim());
    // Headers hold a colon, and the checksum begins with an equals sign.
    return Buffer.from(lines.filter((line) => !/^=|:/.test(line)).join(""), "base64");
  });
  return blocks.length > 0 ? Buffer.concat(blocks) : content;
}

/** apt drops the checksum line unread, and RFC 9580 makes it optional. */
function armor(key: Buffer): Buffer {
  const body = key.toString("base64").replace(/.{1,64}/g, "$&\n");
  return Buffer.from(`-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n${body}-----END PGP PUBLIC KEY BLOCK-----\n`);
}
