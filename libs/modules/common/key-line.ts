import { ExecutionError } from "../../execution/index.ts";

/** One line of authorized_keys, as sshd(8) describes it. */
export interface AuthorizedKey {
  readonly options: string;
  readonly type: string;
  readonly key: string;
  readonly comment: string;
}

const OPTIONS = String.raw`(?:"(?:\\.|[^"\\])*"|[^\s"])+`;
const LINE = new RegExp(
  String.raw`^(?:(${OPTIONS})\s+)??((?:sk-)?(?:ssh|ecdsa)-[\w@.-]+)\s+([\w+/=]+)(?:\s+(.*))?$`,
  "s",
);

export function parseKeyLine(line: string): AuthorizedKey | undefined {
  if (line.trimStart().startsWith("#")) return undefined;
  const [, options = "", type, key = "", comment = ""] = LINE.exec(line.trim()) ?? [];
  return type === undefined ? undefined : { options, type, key, comment };
}

/** sshd may read a line that Brine can't, so there the key counts wherever it stands. */
export function grantsKey(line: string, key: string): boolean {
  const parsed = parseKeyLine(line);
  return parsed
    ? parsed.key === key
    : !line.trimStart().startsWith("#") &&
        line
          .split(/[\s\0]+/)
          .slice(1)
          .includes(key);
}

export function formatKeyLine({ options, type, key, comment }: AuthorizedKey): string {
  return [options, type, key, comment].filter(Boolean).join(" ");
}

/** Gives the key with the type that its own data names, since sshd ignores a line where the two differ. */
export function checkedKey(given: AuthorizedKey): AuthorizedKey {
  const data = Buffer.from(given.key, "base64");
  const type = data.length > 4 ? data.subarray(4, 4 + data.readUInt32BE(0)).toString() : "";
  const key = { ...given, type };
  const reread = parseKeyLine(formatKeyLine(key));
  if (reread?.key === key.key && reread.options === key.options) return key;
  throw new ExecutionError("Invalid public ssh key, most likely has spaces or invalid syntax");
}
