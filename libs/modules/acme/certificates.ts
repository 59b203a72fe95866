import { X509Certificate } from "node:crypto";
import { readFile, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import {
  type ArgumentsOf,
  commaList,
  type ExecutionContext,
  ExecutionError,
  either,
  flag,
  integer,
  NotThereError,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { matching, permissionChanges, setPermissions } from "../../host/files/index.ts";
import {
  findProgram,
  longOptions,
  offByDefault,
  optionalText,
  runProgram,
} from "../../host/programs/index.ts";
import { fileMode, findGroup, findUser, unlessMissing } from "../../host/system/index.ts";
import { type Dict, dict, pythonStr } from "../../python/index.ts";
import type { Plan } from "../common/planned-state.ts";

export const LIVE = "/etc/letsencrypt/live";
const DAY_MS = 86_400_000;

export const certificateName = matching("a domain or a certificate's name", /^[^-./\s,][^/\s,]*$/);

/** Days before expiry. To force a renewal is to ask for an endless window. */
export const renewalWindow = withDefault(
  parameter("a number of days, True or 'force'", (value) => {
    if (/^(true|force)$/i.test(pythonStr(value))) return Number.POSITIVE_INFINITY;
    return value === false ? 0 : integer.convert(value);
  }),
  0,
);

export const certParams = {
  name: certificateName,
  aliases: withDefault(commaList(certificateName), []),
  email: optionalText,
  webroot: optional(either(flag, text)),
  test_cert: offByDefault,
  renew: renewalWindow,
  keysize: optional(integer),
  server: optionalText,
  owner: withDefault(text, "root"),
  group: withDefault(text, "root"),
  mode: optional(fileMode),
  certname: optional(certificateName),
  preferred_challenges: optionalText,
  http_01_port: optional(integer),
  http_01_address: optionalText,
  dns_plugin: optional(matching("the name of a certbot DNS plugin, such as cloudflare", /^[a-z][\w-]*$/)),
  dns_plugin_credentials: optionalText,
};

type Request = ArgumentsOf<typeof certParams>;

export async function findCertificate(name: string): Promise<X509Certificate | undefined> {
  const path = join(LIVE, name, "cert.pem");
  const pem = await unlessMissing(readFile(path));
  try {
    return pem && new X509Certificate(pem);
  } catch {
    throw new ExecutionError(
      `${path} holds no certificate. Restore it, or run: certbot delete --cert-name ${name}`,
    );
  }
}

export function renewalTime(certificate: X509Certificate, days: number): number {
  return Date.parse(certificate.validTo) - days * DAY_MS;
}

function domainsOf({ subjectAltName = "" }: X509Certificate): string[] {
  return subjectAltName.split(", ").flatMap((entry) => /^DNS:(.*)/.exec(entry)?.[1]?.toLowerCase() ?? []);
}

export function describeCertificate(certificate: X509Certificate): Dict {
  const parts = (name = ""): Dict =>
    new Map(Array.from(name.matchAll(/^(\w+)=(.*)/gm), ([, key = "", value = ""]) => [key, value]));
  return dict({
    fingerprint: certificate.fingerprint256,
    subject: parts(certificate.subject),
    issuer: parts(certificate.issuer),
    serial_number: certificate.serialNumber,
    not_before: Date.parse(certificate.validFrom) / 1000,
    not_after: Date.parse(certificate.validTo) / 1000,
    subject_alt_names: domainsOf(certificate),
  });
}

function certbotArguments(request: Request, certname: string, isRenewal: boolean): string[] {
  const { webroot, dns_plugin: plugin, server, email } = request;
  if (server && request.test_cert) throw new ExecutionError("Use either server or test_cert, not both");
  return longOptions({
    "non-interactive": true,
    "agree-tos": true,
    "force-renewal": isRenewal,
    "cert-name": certname,
    domains: [request.name, ...request.aliases],
    authenticator: webroot ? "webroot" : plugin ? `dns-${plugin}` : "standalone",
    "webroot-path": typeof webroot === "string" && webroot,
    [`dns-${plugin}-credentials`]: !webroot && plugin !== undefined && request.dns_plugin_credentials,
    ...{ server, email },
    "test-cert": request.test_cert,
    "rsa-key-size": request.keysize,
    "preferred-challenges": request.preferred_challenges,
    "http-01-port": request.http_01_port,
    "http-01-address": request.http_01_address,
  });
}

/** What the private key's owner and mode lack, and how to mend it. */
async function keyAccess({ owner, group, mode = 0o640 }: Request, certname: string) {
  const [uid, gid] = [(await findUser(owner))?.uid, (await findGroup(group))?.gid];
  if (uid === undefined || gid === undefined)
    throw new NotThereError(`${uid === undefined ? `User ${owner}` : `Group ${group}`} is not available`);
  const wanted = { user: { label: owner, id: uid }, group: { label: group, id: gid }, mode };
  const link = join(LIVE, certname, "privkey.pem");
  const path = await unlessMissing(realpath(link));
  if (!path) throw new NotThereError(`The private key ${link} is missing.`);
  const current = await stat(path);
  return {
    changes: permissionChanges(current, wanted),
    mend: async () => setPermissions(path, current, wanted),
  };
}

export async function planCertificate(request: Request, context: ExecutionContext): Promise<Plan> {
  const { name, aliases, renew, certname = name } = request;
  const old = await findCertificate(certname);
  const covers = (certificate: X509Certificate) =>
    [name, ...aliases].every((domain) => domainsOf(certificate).includes(domain.toLowerCase()));
  if (old && covers(old) && renewalTime(old, renew) > Date.now()) {
    const { changes, mend } = await keyAccess(request, certname);
    if (changes.size === 0) return `Certificate ${certname} exists and does not need renewal.`;
    const subject = `The owner or mode of the key of ${certname}`;
    return { due: `${subject} would be changed.`, done: `${subject} was changed.`, changes, run: mend };
  }
  const deed = old ? "renewed" : "obtained";
  const options = certbotArguments(request, certname, old !== undefined);
  const changes = dict({ old: "current certificate", new: "new certificate" });
  return {
    due: `Certificate ${certname} would have been ${deed}.`,
    done: `Certificate ${certname} ${deed}`,
    changes,
    // A new certificate may be within the window too.
    unconfirmable: true,
    async run() {
      await runProgram(context, {
        argv: [findProgram(["certbot", "letsencrypt"], "certbot"), "certonly", ...options],
      });
      const issued = await findCertificate(certname);
      if (!issued || !covers(issued) || issued.fingerprint256 === old?.fingerprint256)
        throw new ExecutionError(
          `certbot succeeded, but ${join(LIVE, certname)} has no new certificate for these domains.`,
        );
      await (await keyAccess(request, certname)).mend();
      changes.set("new", describeCertificate(issued));
      if (old) changes.set("old", describeCertificate(old));
      else changes.delete("old");
    },
  };
}
