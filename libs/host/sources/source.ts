import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import type { ExecutionContext, StateContext } from "../../execution/index.ts";
import {
  type ArgumentsOf,
  ExecutionError,
  flag,
  INVALID,
  listOf,
  NotThereError,
  optional,
  parameter,
  type ServedFile,
  text,
  withDefault,
} from "../../execution/index.ts";
import { isDict } from "../../python/index.ts";
import { type Digest, digestOfFile, findDigest, parseDigest } from "./digest.ts";
import { assertDigest, cachePath, type Download, download, requestOptions } from "./download.ts";
import { httpGet } from "./http.ts";
import { type Location, parseLocation } from "./location.ts";

const MAX_LISTING_BYTES = 16 * 1024 * 1024;

export type SourceContext = ExecutionContext & Pick<StateContext, "saltenv">;

export interface Candidate {
  readonly source: string;
  readonly hash?: string;
}

/** A list of sources is a list of fallbacks; each may be a pair, `URL: HASH`. */
export const candidates = listOf(
  parameter<Candidate>("a URL or a path", (value) => {
    if (typeof value === "string") return { source: value };
    const [source, hash] = isDict(value) && value.size === 1 ? ([...value][0] ?? []) : [];
    if (typeof source !== "string") return INVALID;
    return { source, hash: typeof hash === "string" ? hash : undefined };
  }),
);

export const verificationParams = {
  source_hash: optional(text),
  source_hash_name: optional(text),
  skip_verify: withDefault(flag, false),
  verify_ssl: withDefault(flag, true),
  use_etag: withDefault(flag, false),
  keep_source: withDefault(flag, true),
};

type SourceRequest = Partial<ArgumentsOf<typeof verificationParams>> & {
  readonly source: readonly Candidate[];
  /** The destination, which a file of hashes may name. */
  readonly name: string;
  /** Holds a `salt://` source to `source_hash` too, although the file server vouches for it. */
  readonly verifyServed?: boolean;
};

export interface Source {
  readonly location: Location;
  /** Known without a download wherever `source_hash` gives it. */
  readonly digest: Digest;
  /** Permission bits; a web source has none. */
  readonly mode?: number;
  /** The path of a verified copy on this host, not to be changed. */
  fetch(): Promise<string>;
  /** Drops a download that `keep_source: False` doesn't want kept. */
  release?(): void;
}

/** Finds the first source that exists, and says what its content must hash to. */
export async function resolveSource(request: SourceRequest, context: SourceContext): Promise<Source> {
  const choosing = request.source.length > 1;
  let absence = "Unable to manage file: none of the specified sources were found";
  for (const { source, hash } of request.source) {
    const location = parseLocation(source, context.saltenv);
    const sourceHash = request.skip_verify ? undefined : hash || request.source_hash;
    const expected = async () =>
      sourceHash ? await expectedDigest(sourceHash, location, request, context) : undefined;
    if (location.kind === "served") {
      const served = await context.files.locate(location.saltenv, location.path);
      const digest = served && request.verifyServed ? await expected() : undefined;
      if (served && digest) assertDigest(served.localPath, digest, location.shown);
      if (served) return servedSource(location, served);
      if (!choosing) absence = `Source file ${source} not found in saltenv '${location.saltenv}'`;
    } else if (location.kind === "local") {
      if (existsSync(location.path)) return localSource(location, await expected());
      if (!choosing)
        throw new NotThereError(`Local file source ${location.path} does not exist`, location.path);
    } else if (!choosing || (await answers(location.url, request, context))) {
      return webSource(location, await expected(), request, context);
    }
  }
  throw new ExecutionError(absence);
}

function servedSource(location: Location, { sha256, mode, localPath }: ServedFile): Source {
  const digest = { type: "sha256", hex: sha256 };
  return { location, digest, mode: mode & 0o7777, fetch: async () => localPath };
}

function localSource(location: Location, expected: Digest | undefined): Source {
  const stats = statSync(location.path);
  if (!stats.isFile()) throw new ExecutionError(`Local file source ${location.path} is not a regular file`);
  return {
    location,
    digest: expected ?? digestOfFile(location.path),
    mode: stats.mode & 0o7777,
    async fetch() {
      if (expected) assertDigest(location.path, expected, location.shown);
      return location.path;
    },
  };
}

async function webSource(
  location: Download["location"],
  digest: Digest | undefined,
  request: SourceRequest,
  context: SourceContext,
): Promise<Source> {
  if (!digest && !request.skip_verify && !request.use_etag) {
    throw new ExecutionError(
      `Unable to verify upstream hash of source file ${location.shown}, please set source_hash or set skip_verify to True`,
    );
  }
  const cached = request.use_etag ? "revalidate" : "trust";
  const wanted: Download = { location, digest, cached, verifySsl: request.verify_ssl ?? true };
  let copy: Promise<string> | undefined;
  const fetch = () => {
    copy ??= download(wanted, context);
    return copy;
  };
  return {
    location,
    digest: digest ?? digestOfFile(await fetch()),
    fetch,
    release() {
      if (request.keep_source === false) rmSync(cachePath(wanted, context), { force: true });
    },
  };
}

/** Asks with GET, since many object stores refuse HEAD on a signed URL. */
async function answers(url: URL, request: SourceRequest, context: SourceContext): Promise<boolean> {
  try {
    (await httpGet(url, requestOptions(request.verify_ssl ?? true, context))).destroy();
    return true;
  } catch {
    return false;
  }
}

async function expectedDigest(
  sourceHash: string,
  of: Location,
  request: SourceRequest,
  context: SourceContext,
): Promise<Digest> {
  if (!/^(\/|\w+:\/\/)/.test(sourceHash)) return parseDigest(sourceHash);
  const location = parseLocation(sourceHash, context.saltenv);
  let path: string | undefined = location.path;
  if (location.kind === "served") path = (await context.files.locate(location.saltenv, path))?.localPath;
  if (location.kind === "web") {
    path = await download({ location, cached: "ignore", verifySsl: request.verify_ssl ?? true }, context);
  }
  if (!path || !existsSync(path)) throw new ExecutionError(`Source hash file ${location.shown} not found`);
  if (statSync(path).size > MAX_LISTING_BYTES) {
    throw new ExecutionError(
      `Source hash file ${location.shown} is over 16 MiB, too large for a list of hashes`,
    );
  }
  const names = [request.source_hash_name, request.name, of.path].filter((name) => name !== undefined);
  const digest = findDigest(readFileSync(path, "utf8"), names);
  if (!digest) throw new ExecutionError(`Source hash file ${location.shown} holds no hash`);
  return digest;
}
