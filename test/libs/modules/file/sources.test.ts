import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { findDigest, parseDigest } from "../../../../libs/host/sources/digest.ts";
import { which } from "../../../../libs/host/system/index.ts";
import { scratchHost } from "./support.ts";

const managed = "file.managed";
const BODY = "payload\n";
const HASH = createHash("sha256").update(BODY).digest("hex");

async function serve(tls?: { key: Buffer; cert: Buffer }) {
  const requests: string[] = [];
  const listener: RequestListener = ({ url = "", headers }, response) => {
    requests.push(url + (headers["if-none-match"] ?? ""));
    if (url === "/file") response.writeHead(headers["if-none-match"] ? 304 : 200, { etag: "#1" }).end(BODY);
    else if (url === "/SUMS") response.end(`${"0".repeat(64)}  other\n${HASH} *file\n`);
    else if (url === "/moved") response.writeHead(302, { location: "/file" }).end();
    else if (url === "/loop") response.writeHead(302, { location: "/loop" }).end();
    else if (url === "/plain") response.writeHead(302, { location: `http://${headers.host}/file` }).end();
    else if (url === "/stall") response.write("pay");
    else if (url === "/cut")
      response.writeHead(200, { "content-length": 99 }).write("pay", () => response.destroy());
    else response.writeHead(404).end();
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { requests, url: `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

describe("web sources", () => {
  it("downloads once, through a redirect, and then uses the cache", async () => {
    const [host, { url, requests }] = [await scratchHost(), await serve()];
    const args = { source: `${url}/moved`, source_hash: `sha256=${HASH.toUpperCase()}` };
    await host.converge(managed, args);
    rmSync(host.at("f"));
    await host.converge(managed, args);
    expect([host.read(), requests]).toEqual([BODY, ["/moved", "/file"]]);
  });

  it("finds the hash in a listing, and passes over a source that is gone", async () => {
    const [host, { url }] = [await scratchHost(), await serve()];
    await host.converge(managed, { source: [`${url}/gone`, `${url}/file`], source_hash: `${url}/SUMS` });
    expect(host.read()).toBe(BODY);
  });

  it("revalidates with use_etag, and keeps nothing without keep_source", async () => {
    const [host, { url, requests }] = [await scratchHost(), await serve()];
    await host.run(managed, { source: `${url}/file`, source_hash: HASH, keep_source: false });
    expect(readdirSync(join(host.dir, "cache/downloads"))).toEqual([]);
    await host.run(managed, { source: `${url}/file`, use_etag: true });
    await host.run(managed, { source: `${url}/file`, use_etag: true });
    expect(requests).toEqual(["/file", "/file", "/file#1"]);
  });

  it.each([
    ["/file", {}, "please set source_hash or set skip_verify"],
    ["/file", { source_hash: "1".repeat(64), show_changes: false }, "does not match actual checksum"],
    ["/gone", { skip_verify: true }, "HTTP 404"],
    ["/loop", { skip_verify: true }, "more than 10 redirects"],
    ["/cut", { skip_verify: true }, "Failed to cache"],
    ["/stall", { skip_verify: true }, "sent nothing for 0.2 s"],
  ])("keeps the old file, and the password to itself, on %s %o", async (path, args, message) => {
    const host = await scratchHost(
      { f: "old\n" },
      { opts: { http_request_timeout: path === "/stall" ? 0.2 : 60 } },
    );
    const source = (await serve()).url.replace("//", "//me:hunter2@") + path;
    expect((await host.refuses(managed, { source, ...args }, message)).comment).not.toContain("hunter2");
  });

  it.skipIf(!which("openssl"))("checks certificates, and never drops to http (needs openssl)", async () => {
    const host = await scratchHost();
    const [key, cert] = [join(host.dir, "key"), join(host.dir, "cert")];
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=scratch";
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
    const { url } = await serve({ key: readFileSync(key), cert: readFileSync(cert) });
    const args = { source: `${url}/file`, source_hash: HASH };
    await host.refuses(managed, args, /self.signed/);
    await host.refuses(managed, { ...args, source: `${url}/plain`, verify_ssl: false }, "refused a redirect");
    await host.converge(managed, { ...args, verify_ssl: false });
  });
});

describe("hashes", () => {
  it("holds a local source to its hash", async () => {
    const host = await scratchHost({ f: "old\n", local: BODY });
    await host.refuses(managed, { source: host.at("local"), source_hash: "a".repeat(32) }, "does not match");
    await host.converge(managed, { source: `file://${host.at("local")}`, source_hash: HASH });
  });

  it.each([`${HASH}  ./dist/app`, `SHA256 (app) = ${HASH}`, `app ${HASH}\r`])("reads the line %s", (line) => {
    expect(findDigest(`${"0".repeat(40)}  my-app\n${line}\n`, ["/srv/app"])).toEqual({
      type: "sha256",
      hex: HASH,
    });
  });

  it.each(["abc", `md5=${HASH}`, `crc=${HASH}`])("refuses %s", (given) => {
    expect(() => parseDigest(given)).toThrow(/invalid/i);
  });
});
