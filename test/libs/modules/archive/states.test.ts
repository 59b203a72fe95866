import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, rmSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { describe, expect, it, vi } from "vitest";
import { which } from "../../../../libs/host/system/index.ts";
import { isRoot, scratchHost, writeFiles } from "../file/support.ts";

const extracted = "archive.extracted";
const APP = { "app/run": "1", "app/lib/a": "2" };

async function hostWithTar(files: Record<string, string> = {}) {
  const host = await scratchHost(files);
  const build = join(host.dir, "build");
  writeFiles(build, APP);
  const pack = (name: string, ...words: string[]) => {
    const archive = join(host.dir, "states", name);
    execFileSync("tar", ["-caf", archive, "-C", build, ...(words.length > 0 ? words : ["app"])], {
      stdio: "ignore",
    });
    return archive;
  };
  return { ...host, build, pack };
}

/** An uncompressed zip file, since the zip program is seldom installed. */
function zipOf(files: Record<string, string>): Buffer {
  const le = (size: number, ...values: number[]) =>
    values.map((value) => Buffer.from(Uint32Array.of(value).buffer).subarray(0, size));
  let [body, index] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [name, text] of Object.entries(files)) {
    const header = [
      ...le(2, 10, 0, 0, 0, 33),
      ...le(4, crc32(text), text.length, text.length),
      ...le(2, name.length, 0),
    ];
    const place = [...le(2, 0, 0, 0), ...le(4, 0, body.length), Buffer.from(name)];
    index = Buffer.concat([index, ...le(4, 0x02014b50), ...le(2, 10), ...header, ...place]);
    body = Buffer.concat([body, ...le(4, 0x04034b50), ...header, Buffer.from(name + text)]);
  }
  const count = Object.keys(files).length;
  const end = [
    ...le(4, 0x06054b50, 0),
    ...le(2, count, count),
    ...le(4, index.length, body.length),
    ...le(2, 0),
  ];
  return Buffer.concat([body, index, ...end]);
}

describe("archive.extracted", () => {
  for (const [ending, program] of Object.entries({
    tar: "tar",
    tgz: "gzip",
    "tar.bz2": "bzip2",
    "tar.xz": "xz",
  })) {
    it.skipIf(!which(program))(`extracts .${ending} (needs ${program})`, async () => {
      const host = await hostWithTar();
      host.pack(`a.${ending}`);
      const { changes } = await host.converge(extracted, { source: `salt://a.${ending}` });
      expect(changes.directories_created).toEqual([`${host.at("f")}/`]);
      expect(host.list()).toEqual(["f", "f/app", "f/app/lib", "f/app/lib/a", "f/app/run"]);
    });
  }

  it.skipIf(!which("unzip"))("extracts zip, unless a member leads outside (needs unzip)", async () => {
    const served = { "a[1].zip": zipOf(APP), "bad.zip": zipOf({ "app/../../x": "1" }) };
    const host = await scratchHost({}, { served });
    await host.refuses(extracted, { source: "salt://bad.zip" }, "outside the target");
    await host.converge(extracted, { source: "salt://a[1].zip" });
    expect(host.read("f/app/lib/a")).toBe("2");
  });

  it.skipIf(!which("zip") || !which("unzip"))(
    "opens a zip with its password (needs zip and unzip)",
    async () => {
      const host = await hostWithTar();
      const [source, password] = [join(host.dir, "a.zip"), 'two "odd\\ words'];
      execFileSync("zip", ["-qr", "-P", password, source, "app"], { cwd: host.build });
      await host.refuses(extracted, { source }, "password");
      await host.converge(extracted, { source, password });
    },
  );

  it("restores what went missing, and otherwise starts no program", async () => {
    const host = await hostWithTar();
    const args = { source: host.pack("a.tar"), options: "v --strip-components 1" };
    await host.refuses(extracted, args, "single top-level directory");
    await host.converge(extracted, { ...args, enforce_toplevel: false });
    rmSync(host.at("f/lib/a"));
    await host.converge(extracted, { ...args, enforce_toplevel: false });
    const run = vi.spyOn(host.context, "run");
    await host.run(extracted, { ...args, enforce_toplevel: false });
    expect([host.read("f/lib/a"), run.mock.calls]).toEqual(["2", []]);
  });

  it("follows a new archive with source_hash_update, and cleans", async () => {
    const host = await hostWithTar({ "f/app/junk": "", "f/mine": "" });
    const args = { source: host.pack("a.tar"), source_hash_update: true, clean: true };
    await host.converge(extracted, args);
    writeFileSync(join(host.build, "app/run"), "new");
    host.pack("a.tar");
    await host.converge(extracted, args);
    expect([host.read("f/app/run"), host.list("f")]).toEqual([
      "new",
      ["app", "app/lib", "app/lib/a", "app/run", "mine"],
    ]);
  });

  it("keeps the mode of a read-only directory", async () => {
    const host = await hostWithTar();
    await host.converge(extracted, { source: host.pack("a.tar", "--mode=a-w", "app") });
    expect(host.mode("f/app/lib") & 0o222).toBe(0);
    for (const name of ["f/app", "f/app/lib"]) chmodSync(host.at(name), 0o700);
  });

  it.skipIf(!isRoot)("sets and keeps the owner (needs root)", async () => {
    const host = await hostWithTar();
    for (const user of [1234, 1235]) await host.converge(extracted, { source: host.pack("a.tar"), user });
    expect(statSync(host.at("f/app/lib/a")).uid).toBe(1235);
  });

  it("lets no member land outside the target", async () => {
    const host = await hostWithTar({ "outside/kept": "" });
    const args = { enforce_toplevel: false };
    const climbing = host.pack("up.tar", "-P", "--transform=s,^app,../../outside,", "app/run");
    await host.refuses(extracted, { ...args, source: climbing }, "nothing was extracted");
    await host.refuses(extracted, { source: climbing, options: "-P" }, "-P is not supported");
    symlinkSync(host.at("outside"), join(host.build, "link"));
    const linked = host.pack("link.tar", "--transform=s,^app,link,", "link", "app/run");
    await host.refuses(extracted, { ...args, source: linked }, "nothing was extracted");

    mkdirSync(host.at("f"));
    symlinkSync("../outside", host.at("f/app"));
    await host.refuses(extracted, { source: host.pack("a.tar") }, "incorrect type");
    await host.converge(extracted, { source: "salt://a.tar", force: true });
    expect(host.list("outside")).toEqual(["kept"]);
  });

  it("changes nothing for a broken archive or a wrong hash", async () => {
    const host = await hostWithTar({ "f/app/old": "" });
    const source = host.pack("a.tgz");
    await host.refuses(extracted, { source: "salt://a.tgz", source_hash: "a".repeat(64) }, "does not match");
    truncateSync(source, 60);
    await host.refuses(extracted, { source, clean: true }, "nothing was extracted");
  });
});
