import { isIP } from "node:net";
import type { Client } from "ldapts";
import * as v from "valibot";
import { canonicalName, RuleError } from "../../../../libs/access/index.ts";
import type { Value } from "../../../../libs/python/index.ts";
import { type Account, type PasswordCheck, readSettings, wholeNumber } from "./authenticator.ts";

const USERNAME = /\{\{\s*username\s*\}\}/g;
const namesUser = (text: string): boolean => text.search(USERNAME) >= 0;

const flag = v.optional(v.boolean(), false);
const template = v.pipe(
  v.string(),
  v.check((text) => !/\{[{%]/.test(text.replace(USERNAME, "")), "Brine fills in only {{ username }}"),
);
const userFilter = v.optional(v.pipe(template, v.check(namesUser, "It must hold {{ username }}")));

const settingsSchema = v.object({
  uri: v.optional(
    v.pipe(v.string(), v.regex(/^(ldaps?:\/\/\S+)?$/, "Expected one ldap:// or ldaps:// address")),
    "",
  ),
  server: v.optional(v.string(), "localhost"),
  port: v.optional(wholeNumber),
  tls: flag,
  starttls: flag,
  no_verify: flag,
  basedn: v.optional(v.string(), ""),
  binddn: v.optional(template, ""),
  bindpw: v.optional(v.pipe(v.union([v.string(), v.number()]), v.transform(String)), ""),
  anonymous: flag,
  filter: userFilter,
  scope: v.optional(v.pipe(wholeNumber, v.picklist([0, 1, 2])), 2),
  groupou: v.optional(v.string(), "Groups"),
  groupclass: v.optional(v.string(), "posixGroup"),
  accountattributename: v.optional(v.string(), "memberUid"),
  activedirectory: flag,
  group_basedn: v.optional(v.string()),
  group_filter: userFilter,
});
type Settings = v.InferOutput<typeof settingsSchema>;

const SCOPES = ["base", "one", "sub"] as const;
const TIMEOUT_MS = 10_000;

/** Both a filter and a DN take any character as a backslash and its code. */
function escaped(text: string, special: RegExp): string {
  return text.replace(special, (mark) => `\\${mark.charCodeAt(0).toString(16).padStart(2, "0")}`);
}
const inFilter = (text: string): string => escaped(text, /[*()\\]/g);
const inDn = (text: string): string => escaped(text, /[,+"\\<>;=#]/g);
const filled = (text: string, name: string): string => text.replace(USERNAME, () => name);

/** Binds as the user, whose DN is `binddn` with their name filled in, or else what `filter` finds. */
export function ldapCheck(given: Iterable<readonly [string, Value]>): PasswordCheck {
  const settings = readSettings(settingsSchema, given, "auth.ldap.");
  const { tls, starttls, server, port = tls ? 636 : 389, binddn, bindpw, filter, anonymous } = settings;
  if (tls && starttls) throw new RuleError("auth.ldap.starttls and auth.ldap.tls can't both be set.");
  const bindsDirectly = namesUser(binddn);
  if (!bindsDirectly && !(filter && (anonymous || (binddn && bindpw)))) {
    const ways =
      "Put {{ username }} in auth.ldap.binddn; or set auth.ldap.filter, with binddn and bindpw or anonymous";
    throw new RuleError(`external_auth (ldap): nothing says which entry is a user's. ${ways}.`);
  }
  const url =
    settings.uri || `${tls ? "ldaps" : "ldap"}://${isIP(server) === 6 ? `[${server}]` : server}:${port}`;
  if (!URL.canParse(url)) throw new RuleError(`auth.ldap.server: ${url} is not an address.`);
  const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
  const tlsOptions = () => ({ host, rejectUnauthorized: !settings.no_verify });

  return async (name, password) => {
    const { Client, InvalidCredentialsError } = await import("ldapts");
    const secure = url.startsWith("ldaps:") && { tlsOptions: tlsOptions() };
    const client = new Client({ url, timeout: TIMEOUT_MS, connectTimeout: TIMEOUT_MS, ...secure });
    const hasSearcher = !bindsDirectly && bindpw !== "";
    try {
      if (starttls) await client.startTLS(tlsOptions());
      if (hasSearcher) await client.bind(binddn, bindpw);
      const dn = bindsDirectly ? filled(binddn, inDn(name)) : await findUser(client, settings, name);
      if (dn === undefined) return undefined;
      const isRight = await client.bind(dn, password).then(
        () => true,
        (error: unknown) => (error instanceof InvalidCredentialsError ? false : Promise.reject(error)),
      );
      if (!isRight) return undefined;
      if (hasSearcher) await client.bind(binddn, bindpw);
      // The filter may admit only some users, however they bind.
      const entry = bindsDirectly && filter ? await findUser(client, settings, name) : dn;
      return entry === undefined ? undefined : await accountOf(client, settings, name, entry);
    } finally {
      await client.unbind().catch(() => undefined);
    }
  };
}

/** A name that several entries have is nobody's. */
async function findUser(
  client: Client,
  { basedn, filter = "", scope }: Settings,
  name: string,
): Promise<string | undefined> {
  const options = { scope: SCOPES[scope], filter: filled(filter, inFilter(name)), attributes: ["1.1"] };
  const { searchEntries } = await client.search(basedn, options);
  return searchEntries.length === 1 ? searchEntries[0]?.dn : undefined;
}

async function accountOf(client: Client, settings: Settings, name: string, dn: string): Promise<Account> {
  const { NoSuchObjectError } = await import("ldapts");
  const { basedn, groupou, groupclass, activedirectory, accountattributename, group_basedn, group_filter } =
    settings;
  const user = canonicalName("ldap", name);
  const member = activedirectory ? `member=${inFilter(dn)}` : `${accountattributename}=${inFilter(user)}`;
  const filter = group_filter
    ? filled(group_filter, inFilter(user))
    : `(&(${member})(objectClass=${groupclass}))`;
  const base = group_basedn ?? (groupou && !activedirectory ? `ou=${groupou},${basedn}` : basedn);
  const found = await client.search(base, { scope: "sub", filter, attributes: ["cn"] }).then(
    ({ searchEntries }) => searchEntries,
    (error: unknown) => (error instanceof NoSuchObjectError ? [] : Promise.reject(error)),
  );
  return { user, groups: found.flatMap(({ cn }) => [cn ?? []].flat().slice(0, 1).map(String)) };
}
