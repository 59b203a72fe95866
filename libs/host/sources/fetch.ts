import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { probe } from "../files/index.ts";
import { parseLocation } from "./location.ts";

interface SourceOptions {
  readonly saltenv?: string | undefined;
  readonly source_hash?: string | undefined;
  readonly verify_ssl?: boolean;
  readonly use_etag?: boolean;
}

/** The environment asked for, or else the minion's own, or else `base`. */
export function environmentOf(saltenv: string | undefined, { opts }: ExecutionContext): string {
  return saltenv || String(opts.get("saltenv") || opts.get("environment") || "base");
}

/** A copy on this host of a `salt://` or web URL or of a local path; `undefined` when there is no such file. */
export async function fetchSource(
  source: string,
  options: SourceOptions,
  context: ExecutionContext,
): Promise<string | undefined> {
  const location = parseLocation(source, environmentOf(options.saltenv, context));
  if (location.kind === "served")
    return (await context.files.locate(location.saltenv, location.path))?.localPath;
  if (location.kind === "local") return (await probe(location.path))?.isFile() ? location.path : undefined;
  const { download } = await import("./download.ts");
  const { parseDigest } = await import("./digest.ts");
  const digest = options.source_hash ? parseDigest(options.source_hash) : undefined;
  const cached = options.use_etag ? "revalidate" : "ignore";
  return download({ location, digest, cached, verifySsl: options.verify_ssl ?? true }, context);
}

/** The path under the file roots, and the environment, of a `salt://` URL. */
export function servedLocation(source: string, saltenv: string | undefined, context: ExecutionContext) {
  const location = parseLocation(source, environmentOf(saltenv, context));
  if (location.kind === "served") return location;
  throw new ExecutionError(`Unsupported path: ${location.shown}. Give a salt:// URL.`);
}
