import { afterAll, beforeAll, expect, test } from "vitest";
import conformance from "../../conformance/api.json" with { type: "json" };
import { TestApi } from "../../support/api.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

const cases = conformance.cases
  .map((each, at, all) => ({ ...each, ...each.instead, followsSleep: all[at - 1]?.after !== undefined }))
  .filter(({ skip }) => !skip);

const sandbox = new TestSandbox();
let api: TestApi;
const saved = { ROOT: sandbox.dir };
const filled = (data) =>
  JSON.parse(JSON.stringify(data).replace(/\{([A-Z]+)\}/g, (whole, name) => saved[name] ?? whole));

beforeAll(async () => {
  const { port, ...settings } = conformance.master.rest_cherrypy;
  sandbox.write(
    "master",
    JSON.stringify(filled({ ...conformance.master, rest_cherrypy: settings, timeout: 60 })),
  );
  sandbox.write("fleet.yaml", JSON.stringify(conformance.fleet));
  for (const [path, text] of Object.entries(conformance.files)) sandbox.write(path, text);
  await sandbox.dev("up");
  api = await TestApi.of(sandbox);
});
afterAll(() => sandbox.destroy());

const isMapping = (data) => typeof data === "object" && data !== null && !Array.isArray(data);
const byText = (a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1);

/** The answer as the case would write it: with its placeholders where they fit, and without what it leaves open. */
function asWritten(actual, expected, isUnordered) {
  if (expected === "<any>" && actual !== undefined) return expected;
  if (typeof actual === "string") return actual.replace(/\d{20}/g, "<jid>");
  if (Array.isArray(actual)) {
    const items = isUnordered && !actual.some((item) => item.tag) ? actual.toSorted(byText) : actual;
    return items.map((item, at) => asWritten(item, expected?.[at], isUnordered));
  }
  if (!isMapping(actual) || !isMapping(expected)) return actual;
  const entries = Object.entries(actual)
    .map(([key, value]) => [asWritten(key), value])
    .filter(([key]) => key in expected || !expected["<more>"])
    .map(([key, value]) => [key, asWritten(value, expected[key], isUnordered)]);
  return { ...Object.fromEntries(entries), ...(expected["<more>"] && { "<more>": true }) };
}

async function send(request, save = {}) {
  const { method, path, ...options } = filled(request);
  const answer = await api.request(method, path, options);
  for (const [name, keys] of Object.entries(save))
    saved[name] = keys.reduce((at, key) => at?.[key], answer.body);
  return answer;
}

/** A job that the stream's user does see marks the end of what is compared. */
async function watch({ request, during, save, watch: pattern, frames }) {
  const stream = await api.stream(undefined, filled(request));
  await send(during, save);
  const watched = () => stream.events.filter(({ tag }) => new RegExp(filled(pattern)).test(tag));
  if (frames.length === 0) await sandbox.client.follow(saved.JID);
  await until(() => watched().length >= frames.length);
  const { jid } = await api.run(saved.TOKEN, { client: "local_async", tgt: "web01", fun: "test.ping" });
  await stream.heard(`salt/job/${jid}/new`);
  stream.close();
  return { ...stream, frames: watched().map(({ tag, data }) => ({ tag, data })) };
}

async function compare(each) {
  const answer = each.during ? await watch(each) : await send(each.request, each.save);
  answer.headers["content-type"] = answer.headers["content-type"].split(";")[0];
  const expected = Object.fromEntries(
    ["status", "headers", "body", "text", "frames"].flatMap((key) => (key in each ? [[key, each[key]]] : [])),
  );
  const actual = Object.fromEntries(Object.keys(expected).map((key) => [key, answer[key]]));
  expect(asWritten(actual, expected, each.unordered), answer.text).toEqual(expected);
  return true;
}

test.for(cases)("$name", async (each) => {
  for (const [command, name] of each.before ?? []) await sandbox[command](name);
  // In place of a sleep it asks again, as it does where a busy machine may miss a short timeout.
  if (each.followsSleep || each.request.json?.[0]?.timeout) await until(() => compare(each));
  else await compare(each);
});
