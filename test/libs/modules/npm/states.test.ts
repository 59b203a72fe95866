import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { useStandIns } from "../../../support/stand-ins.ts";

const minion = useStandIns({}, {});
let dir = "";

beforeAll(async () => {
  dir = (await minion.shell("pwd")).trim();
  const settings = {
    offline: "true",
    audit: "false",
    prefix: `${dir}/global`,
    cache: `${dir}/npm-cache`,
    registry: "http://127.0.0.1:1",
  };
  // `npm test` sets these for its own project.
  for (const key of Object.keys(process.env)) if (/^npm_/i.test(key)) vi.stubEnv(key, undefined);
  for (const [key, value] of Object.entries(settings)) vi.stubEnv(`npm_config_${key}`, value);
  await minion.shell(`mkdir package app
    echo '{"name": "@x/tool", "version": "1.0.0"}' > package/package.json
    tar czf tool-1.0.0.tgz package
    echo '{"dependencies": {"@x/tool": "file:../tool-1.0.0.tgz"}}' > app/package.json`);
});
afterAll(() => vi.unstubAllEnvs());

test("a global package is installed from a tarball, judged by version, and removed", async () => {
  const name = `${dir}/tool-1.0.0.tgz`;
  expect(await minion.state("npm.installed", { name })).toMatchObject({
    result: true,
    changes: { old: [], new: [name] },
  });
  const pkgs = ["@x/tool", "@x/tool@^1.0", "@x/tool@>=2", "@x/tool@2.0.0"];
  const predicted = await minion.state("npm.installed", { name: "all", pkgs }, true);
  expect(predicted).toMatchObject({ result: null, changes: { new: pkgs.slice(2) } });
  expect(await minion.state("npm.removed", { name: "@x/tool" })).toMatchObject({
    result: true,
    changes: { "@x/tool": "Removed" },
  });
});

test("a folder gets its dependencies, and a package that can't be had fails", async () => {
  await minion.converge("npm.bootstrap", { name: `${dir}/app` });
  expect(await minion.shell("cat app/node_modules/@x/tool/package.json")).toContain("1.0.0");
  const failed = await minion.state("npm.installed", { name: "absent", dir: `${dir}/app` });
  expect(failed).toMatchObject({ result: false, comment: expect.stringContaining("ENOTCACHED") });
});
