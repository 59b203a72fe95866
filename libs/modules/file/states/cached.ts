import { defineState, text } from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  digestOfFile,
  hasDigest,
  latestDownload,
  parseLocation,
  resolveSource,
  verificationParams,
} from "../../../host/sources/index.ts";
import { dict } from "../../../python/index.ts";

const { source_hash, source_hash_name, skip_verify, use_etag } = verificationParams;

export const cached = defineState({
  doc: "Keeps a verified copy of a URL in the minion's cache, where cp.is_cached finds it.",
  strict: true,
  params: { name: text, source_hash, source_hash_name, skip_verify, use_etag },
  async apply(args, context) {
    const location = parseLocation(args.name, context.saltenv);
    const resolve = () =>
      resolveSource({ ...args, source: [{ source: args.name }], verifyServed: true }, context);
    if (location.kind !== "web") return unchanged(`File is present at ${await (await resolve()).fetch()}`);
    const copy = latestDownload(location.url, context);
    const old = copy ? digestOfFile(copy).hex : null;
    const forecast = changed(
      context,
      `File ${location.shown} would be cached`,
      dict({ cached: location.shown }),
    );
    // Without a hash, only a download tells whether the copy is current.
    if (context.test && (!copy || args.use_etag)) return forecast;
    const source = await resolve();
    if (copy && hasDigest(copy, source.digest) && digestOfFile(copy).hex === old)
      return unchanged(`File is already cached to ${copy}`);
    if (context.test) return forecast;
    const path = await source.fetch();
    return changed(
      context,
      `File is cached to ${path}`,
      dict({ hash: dict({ old, new: digestOfFile(path).hex }) }),
    );
  },
});
