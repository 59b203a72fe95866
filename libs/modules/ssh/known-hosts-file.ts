import { createHmac, randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { dirname, isAbsolute, resolve } from "node:path";
import { ExecutionError, NotThereError } from "../../execution/index.ts";
import { joinLines, readLines, splitLines, statOf, writeHostFile } from "../../host/files/index.ts";
import { findUser } from "../../host/system/index.ts";
import { readKeyFile, writeKeyFile } from "../common/key-file.ts";
import { knownHostsName } from "../common/known-hosts.ts";

export interface HostKey {
  readonly hostname: string;
  readonly enc: string;
  readonly key: string;
}

/** Lines that begin with `@revoked` or `@cert-authority` are no host's own key. */
export function parseHostKey(line: string): HostKey | undefined {
  const [, hostname = "", enc = "", key] =
    /^\s*([^#@\s]\S*)\s+(\S+)\s+([A-Za-z\d+/]+=*)(\s|$)/.exec(line) ?? [];
  return key ? { hostname, enc, key } : undefined;
}

export function hostLabel(hostname: string, port = 22): string {
  return (port === 22 ? hostname : `[${hostname}]:${port}`).toLowerCase();
}

export function hashedLabel(label: string, salt = randomBytes(20)): string {
  return `|1|${salt.toString("base64")}|${createHmac("sha1", salt).update(label).digest("base64")}`;
}

function isLabel(written: string, label: string): boolean {
  if (!written.startsWith("|1|")) return written.toLowerCase() === label;
  return written === hashedLabel(label, Buffer.from(written.split("|")[2] ?? "", "base64"));
}

export async function openKnownHosts(place: { user?: string; config?: string }) {
  const name = knownHostsName(place);
  const user = place.user === undefined ? undefined : await findUser(place.user);
  if (place.user && !user) throw new NotThereError(`User ${place.user} does not exist`);
  if (!user && !isAbsolute(name))
    throw new ExecutionError('If not specifying a "user", specify an absolute "config".');
  const path = resolve("/", user?.home ?? "", name);
  let lines = user ? splitLines(await readKeyFile(path, user)) : await readLines(path);
  return {
    path,
    keysOf: (label: string): HostKey[] =>
      lines.flatMap((line) => {
        const entry = parseHostKey(line);
        return entry?.hostname.split(",").some((written) => isLabel(written, label)) ? entry : [];
      }),
    /** Other hosts that share a line keep their key. */
    forget(label: string, isStale: (entry: HostKey) => boolean): void {
      lines = lines.flatMap((line) => {
        const entry = parseHostKey(line);
        if (!entry || !isStale(entry)) return line;
        const others = entry.hostname.split(",").filter((written) => !isLabel(written, label));
        return others.length > 0 ? line.replace(entry.hostname, () => others.join()) : [];
      });
    },
    async save(added: readonly HostKey[]): Promise<void> {
      const content = joinLines([
        ...lines,
        ...added.map(({ hostname, enc, key }) => `${hostname} ${enc} ${key}`),
      ]);
      if (user) return writeKeyFile(path, user, content);
      await mkdir(dirname(path), { recursive: true });
      // Each user's ssh reads the system's file.
      await writeHostFile(path, content, statOf(path) ? {} : { mode: 0o644 });
    },
  };
}
