import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { runCommand } from "../support/commands.ts";

const dir = mkdtempSync(join(tmpdir(), "brine-rules-"));
afterAll(() => rmSync(dir, { recursive: true, force: true }));
writeFileSync(join(dir, "minion"), `id: solo\ncachedir: ${dir}/cache\ngrains:\n  odd: [["a\\x7f"]]\n`);

async function call(...argv) {
  const { code, stdout, stderr } = await runCommand("brine-call", [
    "-c",
    dir,
    "--local",
    "--out=json",
    ...argv,
  ]);
  expect(code, stdout + stderr).toBe(0);
  return JSON.parse(stdout).local;
}

const render = (expression) => call("cmd.run", `echo {{ ${expression} }}`, "template=jinja");

test("output_encoding=cp1252 reads byte 0x80 as the euro sign", async () => {
  expect(await call("cmd.run", "printf '\\200'", "output_encoding=cp1252")).toBe("€");
});

test("output_encoding takes iso-2022-jp, which the library lacks", async () => {
  expect(await call("cmd.run", "printf '\\033$B$\"\\033(B'", "output_encoding=iso-2022-jp")).toBe("あ");
});

test("commands, files and templates all take utf-16-le", async () => {
  const file = join(dir, "wide");
  await call("state.single", "file.managed", `name=${file}`, "contents=é€", "encoding=utf-16-le");
  expect(readFileSync(file, "hex")).toBe("e900ac200a00");
  expect(await call("cmd.run", `cat ${file}`, "output_encoding=utf-16-le")).toBe("é€");
  expect(await render("'é€'.encode('utf-16-le').hex()")).toBe("e900ac20");
});

test.each([
  ["192.0.0.100", true],
  ["192.0.0.9", false],
])("network.is_private and is_ip agree on %s", async (address, isPrivate) => {
  expect(await call("network.is_private", address)).toBe(isPrivate);
  expect(await render(`'${address}' | is_ip('private') | tojson`)).toBe(String(isPrivate));
});

test("a target sees a grain as a template prints it", async () => {
  expect(await render("salt['match.grain_pcre']('odd:' ~ grains.odd[0] | string | regex_escape)")).toBe(
    "True",
  );
});
