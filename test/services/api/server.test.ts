import { readFileSync } from "node:fs";
import { join } from "node:path";
import pino from "pino";
import { afterAll, expect, test } from "vitest";
import { apiSettings, loadMasterConfig, readApiConfig } from "../../../libs/config/index.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
import { SharedPolls } from "../../../services/api/events/polls.ts";
import { ROUTE_RIGHTS } from "../../../services/api/http/rights.ts";
import { buildServer } from "../../../services/api/http/server.ts";
import { allRoutes } from "../../../services/api/routes.ts";
import { PACKAGE_ROOT } from "../../support/commands.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

const folder = new ScratchFolder();
afterAll(() => folder.remove());

function settingsOf(text) {
  folder.write("master", text);
  return readApiConfig(loadMasterConfig(folder.dir));
}

const apiWith = (keys) => ({
  settings: settingsOf(JSON.stringify({ rest_cherrypy: keys })),
  log: pino({ level: "silent" }),
});

test("the table of rights holds exactly the routes, and a route with no right keeps the server from starting", async () => {
  const api = apiWith({ app: "index.html", static: "static" });
  const routes = allRoutes(api);
  expect(routes.map(({ name }) => name).sort()).toEqual(Object.keys(ROUTE_RIGHTS).sort());
  await buildServer(api, routes).ready();
  const undeclared = { name: "GET /secrets", handle: () => null };
  await expect(buildServer(api, [...routes, undeclared]).ready()).rejects.toThrow(
    "GET /secrets declares no right",
  );
});

test("authorized_ips judges the address that a trusted proxy names, and no other's word", async () => {
  const api = apiWith({ authorized_ips: "10.0.0.1", trusted_proxies: ["10.0.0.9"] });
  const server = buildServer(api, allRoutes(api));
  const statusOf = async (remoteAddress, named) =>
    (await server.inject({ url: "/", remoteAddress, headers: named && { "x-forwarded-for": named } }))
      .statusCode;
  expect([await statusOf("10.0.0.1"), await statusOf("::ffff:10.0.0.1"), await statusOf("10.0.0.2")]).toEqual(
    [200, 200, 403],
  );
  expect([await statusOf("10.0.0.9", "10.0.0.1"), await statusOf("10.0.0.2", "10.0.0.1")]).toEqual([
    200, 403,
  ]);
});

test("rest_cherrypy is read as people write it", () => {
  const text =
    "\ufeffrest_cherrypy:\r\n  port: '8001'\r\n  app_path: gui/\r\n  ssl_crt:\r\n  thread_pool: 9\r\nnetapi_enable_clients: local\r\n";
  expect(settingsOf(text)).toMatchObject({
    port: 8001,
    app_path: "/gui",
    disable_ssl: false,
    clients: ["local"],
    warnings: ['Brine ignores the key "thread_pool" under rest_cherrypy.'],
  });
  expect(settingsOf("rest_cherrypy:\n").port).toBe(8000);
});

test.for([
  [{ port: "http" }, "port: Expected number"],
  [{ ssl_crt: "a.crt" }, "ssl_crt and ssl_key go together"],
  [{ cors_origin: "*" }, "Expected an origin"],
  [{ api_acl: { users: { ann: ["10.0.0.1"] } } }, "doesn't support api_acl"],
])("%j is refused with its file and its cause", ([keys, cause]) => {
  expect(() => apiWith(keys)).toThrow(new RegExp(`/master: under rest_cherrypy, .*${cause}`));
});

test("docs/configuration.md has every key of rest_cherrypy", () => {
  const manual = readFileSync(join(PACKAGE_ROOT, "docs", "configuration.md"), "utf8");
  expect(Object.keys(apiSettings).filter((key) => !manual.includes(`\`${key}\``))).toEqual([]);
});

test("streams share a poll only with the same rights at the same place, and outlive the token that made it", async () => {
  const polls = new SharedPolls();
  const asked = [];
  const poll = (name, rights, sequence) => {
    async function ask() {
      asked.push(name);
      if (name === "revoked") throw new RequestError("unauthenticated", "");
      return { events: [] };
    }
    return polls.next({ ask }, rights, { sequence, time: 1 });
  };
  const shared = Array.from({ length: 200 }, (_, at) => poll(at === 0 ? "revoked" : "ann", "ann", 1));
  const results = await Promise.allSettled([...shared, poll("bob", "bob", 1), poll("behind", "ann", 0)]);
  expect(asked.sort()).toEqual(["ann", "behind", "bob", "revoked"]);
  expect(results.filter(({ status }) => status === "rejected")).toHaveLength(1);
});
