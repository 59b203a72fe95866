import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchMinion } from "../../../support/scratch-minion.ts";

/** Answers as Vault's HTTP API is documented to, with version 2 of the store at ops/ and version 1 at kv/. */
const ANSWERS = {
  "ops/data/secrets/a%20b": { data: { password: "two" }, metadata: { version: 3 } },
  "ops/metadata/secrets?list=true": { keys: ["a b"] },
  "kv/old": { password: "one" },
};
const server = createServer(async (request, response) => {
  const path = request.url.slice("/v1/".length);
  const answer = (status: number, body: object) => response.writeHead(status).end(JSON.stringify(body));
  if (path === "auth/approle/login") {
    const isKnown = JSON.parse(await text(request)).secret_id === "s3cret";
    return isKnown
      ? answer(200, { auth: { client_token: "t0ken" } })
      : answer(400, { errors: ["invalid secret id"] });
  }
  if (request.headers["x-vault-token"] !== "t0ken") return answer(403, { errors: ["permission denied"] });
  if (path.startsWith("sys/internal/ui/mounts/ops/"))
    return answer(200, { data: { path: "ops/", type: "kv", options: { version: "2" } } });
  return ANSWERS[path] ? answer(200, { data: ANSWERS[path] }) : answer(404, { errors: [] });
});
beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
afterAll(() => void server.close());

const minionWith = (auth?: object) =>
  scratchMinion({ opts: { vault: { url: `http://127.0.0.1:${server.address().port}`, auth } } });

test("reads either version of the store, by token or approle", async () => {
  for (const auth of [
    { method: "token", token: "t0ken" },
    { method: "approle", role_id: "r", secret_id: "s3cret" },
  ]) {
    const { value } = await minionWith(auth);
    expect(await value("vault.read_secret", ["ops/secrets/a b"])).toEqual({ password: "two" });
    expect(await value("vault.read_secret", ["ops/data/secrets/a b", "password"])).toBe("two");
    expect(await value("vault.read_secret", ["ops/secrets/a b"], { metadata: true })).toHaveProperty(
      "metadata.version",
      3,
    );
    expect(await value("vault.read_secret", ["kv/old", "password"])).toBe("one");
    expect(await value("vault.list_secrets", ["ops/secrets"])).toEqual({ keys: ["a b"] });
  }
});

test("a default stands in for a missing secret, and never for a refusal", async () => {
  const { value } = await minionWith({ token: "t0ken" });
  expect(await value("vault.read_secret", ["kv/none"], { default: null })).toBeNull();
  expect(await value("vault.read_secret", ["kv/old", "user"], { default: "d" })).toBe("d");
  expect(await value("vault.read_secret", ["kv/none"])).toContain("nothing at kv/none");
  const refused = await (await minionWith({ token: "st0len" })).value("vault.read_secret", ["kv/old"], {
    default: "d",
  });
  expect(refused).toContain("permission denied");
  expect(refused).not.toContain("st0len");
  expect(await (await minionWith()).value("vault.read_secret", ["kv/old"])).toContain(
    "issues no Vault tokens",
  );
});
