import { readdir } from "node:fs/promises";
import {
  action,
  ExecutionError,
  type ExecutionModule,
  integer,
  query,
  withDefault,
} from "../../execution/index.ts";
import { unlessMissing } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";
import {
  certificateName,
  certParams,
  describeCertificate,
  findCertificate,
  LIVE,
  planCertificate,
  renewalTime,
  renewalWindow,
} from "./certificates.ts";

const name = certificateName;

async function dueTime(certname: string, days: number): Promise<number> {
  const certificate = await findCertificate(certname);
  if (!certificate) throw new ExecutionError(`${LIVE} has no certificate ${certname}.`);
  return renewalTime(certificate, days);
}

async function dueDate(certname: string, days = 0): Promise<string> {
  return new Date(await dueTime(certname, days)).toISOString().slice(0, 19);
}

export const functions: ExecutionModule = {
  cert: action(
    "Obtains or renews a certificate with certbot, if that is due.",
    certParams,
    async (named, context) => {
      const plan = await planCertificate(named, context);
      const { done, changes, run } =
        typeof plan === "string" ? { done: plan, changes: dict(), run: undefined } : plan;
      await run?.();
      return dict({
        comment: done,
        not_after: await dueDate(named.certname ?? named.name),
        changes,
        result: true,
      });
    },
  ),
  certs: query("Lists certbot's certificates.", {}, async () => {
    const entries = (await unlessMissing(readdir(LIVE, { withFileTypes: true }))) ?? [];
    return entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name);
  }),
  has: query(
    "Returns whether certbot has a certificate.",
    { name },
    async (named) => (await findCertificate(named.name)) !== undefined,
  ),
  info: query("Returns a certificate's subject, issuer, domains and dates.", { name }, async (named) => {
    const certificate = await findCertificate(named.name);
    return certificate ? describeCertificate(certificate) : dict();
  }),
  expires: query("Returns when a certificate expires, in UTC.", { name }, (named) => dueDate(named.name)),
  renew_by: query(
    "Returns the time, in UTC, that lies a number of days before a certificate expires.",
    { name, window: withDefault(integer, 0) },
    (named) => dueDate(named.name, named.window),
  ),
  needs_renewal: query(
    "Returns whether a certificate expires within a number of days.",
    { name, window: renewalWindow },
    async (named) => (await dueTime(named.name, named.window)) <= Date.now(),
  ),
};
