import { createHash, randomUUID } from "node:crypto";
import {
  createWriteStream,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { isNumeric, pythonStr, toNumber } from "../../python/index.ts";
import { replaceEntry } from "../files/index.ts";
import { type Digest, digestOfFile, hasDigest } from "./digest.ts";
import { httpGet, type RequestOptions } from "./http.ts";
import type { Location } from "./location.ts";

const DEFAULT_IDLE_SECONDS = 60;

export interface Download {
  readonly location: Location & { kind: "web" };
  readonly digest?: Digest;
  readonly verifySsl: boolean;
  /** What to do with a cached copy that no digest vouches for. */
  readonly cached: "trust" | "revalidate" | "ignore";
}

export function requestOptions(verifySsl: boolean, context: ExecutionContext): RequestOptions {
  const configured = context.opts.get("http_request_timeout");
  const idleSeconds = isNumeric(configured) ? toNumber(configured) : DEFAULT_IDLE_SECONDS;
  return { verifySsl, idleSeconds, signal: context.signal };
}

export function cachePath({ location, digest }: Download, context: ExecutionContext): string {
  return inCache(digest ? `${digest.type}-${digest.hex}` : `url-${keyOf(location.url)}`, context);
}

const keyOf = (url: URL) => createHash("sha256").update(url.href).digest("hex");

function inCache(name: string, { opts }: ExecutionContext): string {
  return join(pythonStr(opts.get("cachedir") ?? ""), "downloads", name);
}

const linkFor = (url: URL, context: ExecutionContext) => inCache(`../download-urls/${keyOf(url)}`, context);

/** The copy that this URL last gave, if the cache still holds it. */
export function latestDownload(url: URL, context: ExecutionContext): string | undefined {
  const link = linkFor(url, context);
  return existsSync(link) ? readlinkSync(link) : undefined;
}

export function assertDigest(path: string, expected: Digest, shown: string): void {
  const actual = digestOfFile(path, expected.type);
  if (actual.hex === expected.hex) return;
  throw new ExecutionError(
    `Specified ${expected.type} checksum for ${shown} (${expected.hex}) does not match actual checksum (${actual.hex})`,
  );
}

/** Gives the path of a complete, verified copy in the cache. */
export async function download(wanted: Download, context: ExecutionContext): Promise<string> {
  const path = await fillCache(wanted, context);
  const link = linkFor(wanted.location.url, context);
  mkdirSync(dirname(link), { recursive: true, mode: 0o700 });
  await replaceEntry(link, (temporary) => symlinkSync(path, temporary));
  return path;
}

async function fillCache(wanted: Download, context: ExecutionContext): Promise<string> {
  const { location, digest, cached } = wanted;
  const path = cachePath(wanted, context);
  const etagPath = `${path}.etag`;
  const present = existsSync(path);
  if (present && (digest ? hasDigest(path, digest) : cached === "trust")) return path;
  const revalidating = !digest && cached === "revalidate";
  const etag = revalidating && present && existsSync(etagPath) ? readFileSync(etagPath, "utf8") : undefined;

  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const partial = `${path}.${randomUUID()}.part`;
  try {
    let newEtag: string | undefined;
    try {
      const response = await httpGet(location.url, { ...requestOptions(wanted.verifySsl, context), etag });
      if (response.statusCode === 304) {
        response.destroy();
        return path;
      }
      newEtag = response.headers.etag;
      await pipeline(response, createWriteStream(partial, { mode: 0o600, flush: true }));
    } catch (cause) {
      const { message, code } = cause as NodeJS.ErrnoException;
      throw new ExecutionError(`Failed to cache ${location.shown}: ${message || code}`, { cause });
    }
    if (digest) assertDigest(partial, digest, location.shown);
    rmSync(etagPath, { force: true });
    renameSync(partial, path);
    if (revalidating && newEtag) writeFileSync(etagPath, newEtag);
    return path;
  } finally {
    rmSync(partial, { force: true });
  }
}
