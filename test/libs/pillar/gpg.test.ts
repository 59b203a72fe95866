import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { compilePillar } from "../../../libs/pillar/public.ts";
import { scratchTree, topOf } from "./scratch-tree.ts";

const hasGpg = ["gpg", "gpg-agent"].every((program) => spawnSync(program, ["--version"]).status === 0);

describe.skipIf(!hasGpg)("the gpg renderer (needs the gpg and gpg-agent programs)", () => {
  let keydir: string;
  let otherKeydir: string;
  let message: string;
  const gpg = (args: string[], input = "") =>
    execFileSync("gpg", ["--homedir", keydir, "--batch", "--quiet", ...args], {
      input,
      stdio: "pipe",
    }).toString();
  const block = (margin: string) => `|\n${message.replace(/^(?=.)/gm, margin)}`;
  const compileMain = (main: string, config: object = {}) => {
    const pillar_roots = { base: [scratchTree({ "top.sls": topOf("main"), "main.sls": main })] };
    return compilePillar({ id: "m", config: { pillar_roots, gpg_keydir: keydir, ...config } });
  };

  beforeAll(() => {
    keydir = mkdtempSync(join(tmpdir(), "brine-gpg-"));
    otherKeydir = mkdtempSync(join(tmpdir(), "brine-gpg-"));
    gpg(["--passphrase", "", "--quick-generate-key", "Pillar", "future-default"]);
    message = gpg(
      ["--armor", "--auto-key-locate", "local", "--encrypt", "--recipient", "Pillar"],
      "hunter2\n",
    );
  }, 60_000);

  afterAll(() => {
    for (const folder of [keydir, otherKeydir]) {
      spawnSync("gpgconf", ["--homedir", folder, "--kill", "gpg-agent"]);
      rmSync(folder, { recursive: true, force: true });
    }
  });

  test("decrypts blocks in mappings, lists and one-line texts", async () => {
    const oneLine = message.trim().replaceAll("\n", "\\n");
    const main = `#!jinja|yaml|gpg\ndb:\n  password: ${block("    ")}list:\n  - 'pw=${oneLine};'\nn: {{ 1 }}`;
    expect(await compileMain(main)).toEqual({ db: { password: "hunter2" }, list: ["pw=hunter2\n;"], n: 1 });
  });

  test("decrypts a whole file", async () => {
    const whole = gpg(
      ["--armor", "--auto-key-locate", "local", "--encrypt", "--recipient", "Pillar"],
      "a: 1\n",
    );
    expect(await compileMain(`#!gpg|yaml\n${whole}`)).toEqual({ a: 1 });
  });

  test("decrypt_pillar decrypts only the listed keys", async () => {
    const main = `a:\n  b: ${block("    ")}c: ${block("  ")}`;
    expect(await compileMain(main, { decrypt_pillar: [{ "a:b": "gpg" }, "absent"] })).toEqual({
      a: { b: "hunter2" },
      c: message,
    });
  });

  test("a failure names the key and the cause", async () => {
    const main = `#!yaml|gpg\ndb:\n  password: ${block("    ")}`;
    await expect(compileMain(main, { gpg_keydir: otherKeydir })).rejects.toThrow(
      /^main\.sls: the PGP message under db:password cannot be decrypted: .* has no secret key/,
    );
    await expect(compileMain(main, { gpg_keydir: join(keydir, "none") })).rejects.toThrow(/does not exist/);
    await expect(compileMain(main.replace(/^ +[\w+/]{64}\n/m, ""))).rejects.toThrow(/damaged/);
    const lenient = { gpg_keydir: otherKeydir, gpg_decrypt_must_succeed: false };
    expect(await compileMain(main, lenient)).toEqual({ db: { password: message.trim() } });
  });
});
