import { flag, integer, optional, withDefault } from "../../execution/index.ts";
import { matching, singleLine } from "../../host/files/index.ts";
import { accountName } from "./accounts.ts";

export const hostName = matching("a host name or address", /^[\w:][\w.:%-]*$/);

/** What the `ssh` functions and the `ssh_known_hosts` states both take. */
export const knownHostParams = {
  user: optional(accountName),
  fingerprint: optional(singleLine),
  key: optional(matching("a public key in base64", /^[A-Za-z\d+/]+=*\s*$/)),
  port: optional(integer),
  enc: optional(matching("a type of key, such as ssh-ed25519", /^\w[\w@.,-]*$/)),
  config: optional(singleLine),
  hash_known_hosts: withDefault(flag, true),
  timeout: withDefault(integer, 5),
  fingerprint_hash_type: optional(singleLine),
};

export function knownHostsName({ user, config }: { user?: string; config?: string }): string {
  return config ?? (user ? ".ssh/known_hosts" : "/etc/ssh/ssh_known_hosts");
}
