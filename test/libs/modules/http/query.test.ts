import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { localMinion } from "../../../support/local-minion.ts";
import { useStandIns } from "../../../support/stand-ins.ts";

const machine = useStandIns({}, {});
const servers: Server[] = [];
const asked: string[] = [];
let [here, elsewhere] = ["", ""];

async function serve(): Promise<string> {
  const server = createServer(async (request, response) => {
    const { method, url = "", headers } = request;
    const body = Buffer.concat(await request.toArray()).toString();
    asked.push(url);
    if (url === "/drop") return void request.socket.destroy();
    if (url === "/away") return void response.writeHead(302, { location: `${elsewhere}/there` }).end();
    const isDown =
      url === "/down" || (url === "/starting" && asked.filter((other) => other === url).length < 3);
    response.writeHead(isDown ? 503 : 200, { "Content-Type": "application/json" });
    response.end(
      JSON.stringify({ method, url, body, login: headers.authorization, token: headers["x-token"] }),
    );
  });
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

beforeAll(async () => {
  [here, elsewhere] = [await serve(), await serve()];
});
afterAll(() => {
  for (const server of servers) server.close();
});

const request = {
  method: "post",
  data: { a: "b c" },
  username: "u",
  password: "p",
  header_dict: { "X-Token": "t" },
  decode: true,
};

it("sends what it is given, and decodes the answer", async () => {
  expect(
    await machine.call("http.query", [`${here}/x?y=1`], {
      ...request,
      params: { z: [2, 3] },
      status: true,
      headers: true,
    }),
  ).toMatchObject({
    status: 200,
    headers: { "Content-Type": "application/json" },
    dict: { method: "POST", url: "/x?y=1&z=2&z=3", body: "a=b+c", login: "Basic dTpw", token: "t" },
  });
});

it("takes no credential along to another server", async () => {
  const { dict } = await machine.call("http.query", [`${here}/away`], request);
  expect(dict).toEqual({ method: "GET", url: "/there", body: "" });
});

it("trusts a private certificate only when told to", async () => {
  const pem = await machine.shell(
    "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out ca; cat key ca",
  );
  const server = createTlsServer({ key: pem, cert: pem }, (_, response) => response.end("hello"));
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const ask = (given = {}) =>
    machine.call("http.query", [`https://127.0.0.1:${(server.address() as AddressInfo).port}`], given);
  expect(await ask()).toEqual({ error: expect.stringContaining("certificate") });
  expect(await ask({ ca_bundle: (await machine.shell("realpath ca")).trim() })).toEqual({ body: "hello" });
  expect(await ask({ verify_ssl: false })).toEqual({ body: "hello" });
});

it("answers a pillar template", async () => {
  const { dir, call } = localMinion({});
  const template = `asked: {{ salt['http.query']('${here}/ranges', decode=True)['dict']['url'] }}`;
  writeFileSync(join(dir, "pillar/base/data.sls"), template);
  expect((await call(["pillar.get", "asked"])).value).toBe("/ranges");
});

it("gives a failure as error", async () => {
  expect(await machine.call("http.query", [`${here}/down`])).toMatchObject({
    status: 503,
    error: "HTTP 503: Service Unavailable",
  });
  expect(await machine.call("http.query", [`${here}/drop`])).toEqual({ error: expect.any(String) });
  await expect(machine.call("http.query", ["file:///etc/hosts"])).rejects.toThrow("http:// or https://");
});

it.each([
  ["/", { match: "GET", status: 200 }, true],
  ["/", { match: '^."meth', match_type: "pcre", status: "2..", status_type: "pcre" }, true],
  ["/", { match: "PUT", status: 200 }, false],
  ["/", {}, false],
  ["/down", { match: "GET" }, false],
  ["/down", { status: [200, 503], status_type: "list" }, true],
])("judges %s by %j", async (path, given, result) => {
  expect((await machine.state("http.query", { name: here + path, ...given })).result).toBe(result);
});

it("waits for a server, and asks nothing in test mode", async () => {
  const given = { name: `${here}/starting`, status: 200, request_interval: 0 };
  expect((await machine.state("http.wait_for_successful_query", given, true)).result).toBeNull();
  expect(asked).not.toContain("/starting");
  expect((await machine.state("http.wait_for_successful_query", given)).result).toBe(true);
});
