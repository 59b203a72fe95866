import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { decodeText, loadYamlFile } from "../../../libs/yaml/index.ts";

const TEXT = "a: 1\r\ncity: Zürich\n";

it("decodes UTF-8, and UTF-16 with a mark", () => {
  const wide = () => Buffer.from(`\ufeff${TEXT}`, "utf16le");
  for (const bytes of [Buffer.from(TEXT), Buffer.from(`\ufeff${TEXT}`), wide(), wide().swap16()]) {
    expect(decodeText(bytes)).toBe(TEXT);
  }
  expect(decodeText(Buffer.from("\ufffd"))).toBe("\ufffd");
});

it("names the cause, the line and the remedy for other encodings", () => {
  expect(() => decodeText(Buffer.from(TEXT, "latin1"))).toThrow(/line 2: .*not valid UTF-8; save/);
  expect(() => decodeText(Buffer.from(TEXT, "utf16le"))).toThrow(
    /line 1: .*UTF-16 without a byte order mark; save/,
  );
});

it("names the file in errors", () => {
  const folder = mkdtempSync(join(tmpdir(), "brine-yaml-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "grains");
  for (const content of ["a: 1\na: 2\n", Buffer.from(TEXT, "latin1")]) {
    writeFileSync(path, content);
    expect(() => loadYamlFile(path)).toThrow(`${path}, line 2`);
  }
});
