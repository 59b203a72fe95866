import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { toBytes, toText } from "../../../../libs/host/system/text-bytes.ts";
import { dict } from "../../../../libs/python/index.ts";
import { scratchHost } from "./support.ts";

const BEFORE = "a=1\n  b=2\n#c=3\nend\n";
const block = { marker_start: "# S", marker_end: "# E", content: "x" };

const EDITS: [string, Record<string, unknown>, string][] = [
  ["replace", { pattern: "^a=(\\d).*$", repl: "A=\\g<1>0" }, "A=10\n  b=2\n#c=3\nend\n"],
  [
    "replace",
    { pattern: "^END", repl: "\\1", flags: ["I", "M"], backslash_literal: true },
    "a=1\n  b=2\n#c=3\n\\1\n",
  ],
  ["replace", { pattern: "^zz", repl: "z=1", append_if_not_found: true }, `${BEFORE}z=1\n`],
  ["line", { mode: "replace", match: "b=", content: "b=7" }, "a=1\n  b=7\n#c=3\nend\n"],
  ["line", { mode: "replace", match: "b=", content: "b=7\nb=8" }, "a=1\n  b=7\nb=8\n#c=3\nend\n"],
  ["line", { mode: "delete", match: "=[12]" }, "#c=3\nend\n"],
  ["line", { mode: "ensure", after: "b=", content: "b=9" }, "a=1\n  b=2\n  b=9\n#c=3\nend\n"],
  ["line", { mode: "ensure", after: "a=", before: "c=", content: "n" }, "a=1\nn\n#c=3\nend\n"],
  ["line", { mode: "insert", before: "end", content: "n" }, "a=1\n  b=2\n#c=3\nn\nend\n"],
  ["line", { mode: "insert", location: "end", content: "n" }, `${BEFORE}n\n`],
  ["append", { text: ["b=2", "a=1\nb=2", "=1"] }, `${BEFORE}=1\n`],
  ["prepend", { text: "end", header: true }, `end\n${BEFORE}`],
  ["blockreplace", { ...block, insert_after_match: "^a" }, "a=1\n# S\nx\n# E\n  b=2\n#c=3\nend\n"],
  ["blockreplace", { ...block, marker_start: "a=1", marker_end: "#c" }, "a=1\nx\n#c=3\nend\n"],
  ["comment", { regex: ".*=\\d$" }, "#a=1\n#  b=2\n#c=3\nend\n"],
  ["uncomment", { regex: "^c=3$" }, "a=1\n  b=2\nc=3\nend\n"],
  [
    "keyvalue",
    { key_values: { a: 2, c: 3, d: 4 }, uncomment: "#", append_if_not_found: true },
    "a=2\n  b=2\nc=3\nend\nd=4\n",
  ],
];

describe("text edits", () => {
  it.each(EDITS)("file.%s %j", async (fun, args, after) => {
    const host = await scratchHost({ f: BEFORE });
    await host.converge(`file.${fun}`, args);
    expect(host.read()).toBe(after);
  });

  it.each(EDITS)("file.%s %j keeps CRLF and stray bytes", async (fun, args, after) => {
    const foreign = (body: string) => Buffer.from(body.replaceAll("\n", "\r\n"), "latin1");
    const stray = (body: string) => (fun === "prepend" ? `${body}caf\xe9\n` : `caf\xe9\n${body}`);
    const host = await scratchHost({ f: foreign(stray(BEFORE)) });
    await host.converge(`file.${fun}`, args);
    expect(readFileSync(host.at("f"))).toEqual(foreign(stray(after)));
  });

  it("gives back any bytes that it decoded", () => {
    const piece = fc.oneof(
      fc.uint8Array(),
      fc.string({ unit: "binary" }).map((text) => Buffer.from(text)),
    );
    fc.assert(
      fc.property(fc.array(piece), (pieces) =>
        toBytes(toText(Buffer.concat(pieces))).equals(Buffer.concat(pieces)),
      ),
      { seed: 7, numRuns: 500 },
    );
  });

  it("removes carriage returns when the pattern names them", async () => {
    const host = await scratchHost({ f: "a\r\nb\r\n" });
    await host.converge("file.replace", { pattern: "\\r$", repl: "" });
    expect(host.read()).toBe("a\nb\n");
  });

  it("edits behind a link, and keeps a backup as private as the file", async () => {
    const host = await scratchHost({ real: BEFORE });
    chmodSync(host.at("real"), 0o600);
    symlinkSync("real", host.at("f"));
    await host.converge("file.replace", { pattern: "end", repl: "fin" });
    expect([host.read("real.bak"), host.mode("real.bak"), host.mode("real")]).toEqual([BEFORE, 0o600, 0o600]);
  });

  it("creates a file for append, and for line when asked", async () => {
    const host = await scratchHost({}, { served: { text: "x\n" } });
    await host.converge("file.append", {
      name: host.at("d/f"),
      source: "salt://text",
      template: false,
      makedirs: true,
    });
    await host.converge("file.line", {
      mode: "insert",
      location: "start",
      content: "y",
      create: true,
      file_mode: 600,
    });
    expect([host.read("d/f"), host.read(), host.mode()]).toEqual(["x\n", "y\n", 0o600]);
  });

  it.each([
    ["replace", { pattern: "(", repl: "" }, "Invalid regular expression"],
    ["replace", { pattern: "a", repl: "\\2" }, "Invalid regular expression"],
    ["line", { mode: "ensure", after: "=", content: "n" }, "more than expected occurrences"],
    ["line", { mode: "sort" }, "Unknown mode"],
    ["blockreplace", { ...block, marker_start: "b=" }, "Unterminated marked block"],
    ["comment", { regex: "^zz" }, "zz: Pattern not found"],
    ["append", {}, "no text to add"],
  ])("file.%s refuses %j", async (fun, args, message) => {
    await (await scratchHost({ f: BEFORE })).refuses(`file.${fun}`, args, message);
  });

  it("refuses a binary file", async () => {
    await (await scratchHost({ f: "a\0" })).refuses(
      "file.replace",
      { pattern: "a", repl: "b" },
      "binary file",
    );
  });

  it("stops a runaway pattern", async () => {
    const host = await scratchHost({ f: `${"a".repeat(60)}!` });
    await host.refuses("file.replace", { pattern: "^(a+)+$", repl: "" }, "was stopped");
  }, 30_000);
});

describe("the editing execution functions", () => {
  it("give diffs, and change nothing in a dry run", async () => {
    const host = await scratchHost({ f: "a\nb\n" });
    const call = (fun: string, args: string[], kwargs = {}) =>
      host.context.call(fun, [host.at("f"), ...args], dict(kwargs));
    expect(await call("file.replace", ["a", "c"], { dry_run: true })).toBe(
      "--- \n+++ \n@@ -1,2 +1,2 @@\n-a\n+c\n b\n",
    );
    expect(await call("file.replace", ["^b", ""], { search_only: true })).toBe(true);
    expect(await call("file.comment", ["^b"])).toBe("--- \n+++ \n@@ -1 +1 @@\n-b\n+#b\n");
    expect(await call("file.uncomment", ["^a"])).toBe(false);
    expect(await call("file.line", ["z", "a", "replace"], { show_changes: false })).toBe(true);
    await call("file.blockreplace", ["z", "#b", "in\n"]);
    expect(host.read()).toBe("z\nin\n#b\n");
  });
});
