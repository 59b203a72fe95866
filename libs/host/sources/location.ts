import { posix } from "node:path";
import { ExecutionError } from "../../execution/index.ts";

/** `shown` is the source as written, less any password. */
export type Location = { readonly shown: string; readonly path: string } & (
  | { readonly kind: "served"; readonly saltenv: string }
  | { readonly kind: "local" }
  | { readonly kind: "web"; readonly url: URL }
);

export function redactUrl(text: string): string {
  return text.replace(/(\bhttps?:\/\/)[^/\s]*@/gi, "$1<redacted>@");
}

export function parseLocation(source: string, saltenv: string): Location {
  const shown = redactUrl(source);
  const [, scheme, rest = ""] = /^([a-z][a-z0-9+.-]*):\/\/(.*)$/is.exec(source) ?? [];
  switch (scheme?.toLowerCase()) {
    case undefined:
      if (source.startsWith("/")) return { kind: "local", shown, path: source };
      throw new ExecutionError(`Source '${shown}' is neither a URL nor an absolute path`);
    case "file":
      return { kind: "local", shown, path: posix.join("/", rest) };
    case "salt": {
      const [, path = "", named] = /^\|?(.*?)(?:\?saltenv=(.*))?$/s.exec(rest) ?? [];
      const normal = posix.normalize(path).replace(/^\/+|\/+$|^\.\/?$/g, "");
      return { kind: "served", shown, path: normal, saltenv: named || saltenv };
    }
    case "http":
    case "https": {
      if (!URL.canParse(source))
        throw new ExecutionError("The source is not a valid URL; escape any special characters in it");
      const url = new URL(source);
      return { kind: "web", shown, path: url.pathname, url };
    }
    default:
      throw new ExecutionError(
        `Sources of the kind ${scheme}:// are not supported. Use salt://, https://, http://, file:// or an absolute path.`,
      );
  }
}
