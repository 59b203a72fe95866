import { execFileSync } from "node:child_process";
import { generateKeyPairSync, randomBytes, X509Certificate } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SetupError } from "../bus/index.ts";
import { errorCode, writeFileAtomic } from "../host/system/index.ts";
import { writeSecret } from "./fleet-files.ts";

export interface CertificateFiles {
  readonly certFile: string;
  readonly keyFile: string;
}

/** Every minion pins the CA, and only a rotation replaces it. */
const CA_DAYS = 30 * 365;
const SERVER_DAYS = 5 * 365;
const RENEW_API_BEFORE_MS = 90 * 86_400_000;
/** Long ago, so that a host whose clock is behind can still connect. */
const VALID_FROM = "20000101000000Z";

const read = (certFile: string): X509Certificate => new X509Certificate(readFileSync(certFile));

const namesOf = (hosts: readonly string[]): string =>
  `subjectAltName = ${hosts.map((host) => `${isIP(host) ? "IP" : "DNS"}:${host}`).join(", ")}`;

const covers = (certificate: X509Certificate, hosts: readonly string[]): boolean =>
  hosts.every((host) => (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)));

/** Makes the CA, unless it exists. Gives its certificate. */
export async function ensureCa(ca: CertificateFiles): Promise<string> {
  if (!existsSync(ca.certFile)) {
    await certify(ca, ca, `Brine CA ${randomBytes(4).toString("hex")}`, CA_DAYS, [
      "basicConstraints = critical, CA:true, pathlen:0",
      "keyUsage = critical, keyCertSign",
    ]);
  }
  return readFileSync(ca.certFile, "utf8");
}

/** Certifies a broker's key anew for these names and addresses. Gives the certificate's expiry. */
export async function certifyBroker(
  ca: CertificateFiles,
  broker: CertificateFiles,
  hosts: readonly string[],
): Promise<Date> {
  const canSign = existsSync(ca.keyFile);
  if (canSign) {
    // Whoever had the last CA's key may have had the broker's too.
    const isForeign = existsSync(broker.certFile) && !read(broker.certFile).checkIssued(read(ca.certFile));
    if (isForeign) rmSync(broker.keyFile, { force: true });
    await certify(ca, broker, "Brine broker", SERVER_DAYS, [
      "basicConstraints = critical, CA:false",
      "keyUsage = critical, digitalSignature",
      // Brokers are each other's clients.
      "extendedKeyUsage = serverAuth, clientAuth",
      "authorityKeyIdentifier = keyid",
      namesOf(hosts),
    ]);
  }
  const certificate = existsSync(broker.certFile) && read(broker.certFile);
  if (certificate && (canSign || covers(certificate, hosts))) return new Date(certificate.validTo);
  throw new SetupError(
    `A new certificate is needed, but ${ca.keyFile} is missing. Put it back for this run.`,
  );
}

/**
 * It signs itself: one from the fleet's CA would let the API pass for a broker. Clients pin it, so it is kept for as
 * long as it serves.
 */
export async function ensureApiCertificate(
  api: CertificateFiles,
  brokerHosts: readonly string[],
): Promise<void> {
  const hosts = Array.from(new Set([...brokerHosts, "localhost", "127.0.0.1"]));
  const kept = existsSync(api.certFile) && existsSync(api.keyFile) && read(api.certFile);
  if (kept && covers(kept, hosts) && Date.parse(kept.validTo) > Date.now() + RENEW_API_BEFORE_MS) return;
  await certify(api, api, "Brine API", SERVER_DAYS, [
    "basicConstraints = critical, CA:false",
    "extendedKeyUsage = serverAuth",
    namesOf(hosts),
  ]);
}

/** `openssl ca` is the one subcommand that can set the start date in every version. */
async function certify(
  signer: CertificateFiles,
  subject: CertificateFiles,
  name: string,
  days: number,
  extensions: readonly string[],
): Promise<void> {
  if (!existsSync(subject.keyFile)) {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    await writeSecret(subject.keyFile, privateKey.export({ type: "pkcs8", format: "pem" }).toString());
  }
  const scratch = mkdtempSync(join(tmpdir(), "brine-ca-"));
  const settings = [
    ...["[req]", "distinguished_name = policy", "[policy]", "commonName = supplied"],
    ...["[ca]", "default_ca = own", "[own]", "database = index", "serial = serial", "new_certs_dir = ."],
    ...["default_md = sha256", "policy = policy", "x509_extensions = extensions"],
    ...["[extensions]", "subjectKeyIdentifier = hash", ...extensions],
  ];
  try {
    writeFileSync(join(scratch, "settings"), `${settings.join("\n")}\n`);
    writeFileSync(join(scratch, "index"), "");
    writeFileSync(join(scratch, "serial"), `01${randomBytes(15).toString("hex")}\n`);
    openssl(scratch, "req", ["-new", "-key", subject.keyFile, "-subj", `/CN=${name}`, "-out", "request"]);
    const certificate = openssl(scratch, "ca", [
      ...["-batch", "-notext", "-in", "request", "-startdate", VALID_FROM, "-days", String(days)],
      ...["-keyfile", signer.keyFile, ...(signer === subject ? ["-selfsign"] : ["-cert", signer.certFile])],
    ]);
    await writeFileAtomic(subject.certFile, certificate, { mode: 0o644 });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function openssl(cwd: string, command: string, args: readonly string[]): string {
  try {
    return execFileSync("openssl", [command, "-config", "settings", ...args], {
      cwd,
      encoding: "utf8",
      stdio: "pipe",
    });
  } catch (cause) {
    throw new SetupError(
      errorCode(cause) === "ENOENT"
        ? "Certificates are made with the openssl program, which is not installed. Install it, and run this again."
        : `A certificate could not be made: ${(cause as Error).message.trim()}`,
      { cause },
    );
  }
}
