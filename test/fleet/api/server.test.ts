import { afterAll, beforeAll, expect, test } from "vitest";
import { TestApi } from "../../support/api.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
let api: TestApi;

beforeAll(async () => {
  ({ sandbox, api } = await TestApi.up({ fleet: ["web1"], users: { ann: [".*", "@runner", "@wheel"] } }));
});
afterAll(() => sandbox?.destroy());

test("a login runs a job", async () => {
  const token = await api.logIn("ann");
  expect(await api.run(token, { client: "local", tgt: "*", fun: "test.ping" })).toEqual({ web1: true });
});
