import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

export type Files = Record<string, string | Uint8Array>;

/** A folder with these files, removed when the test ends. */
export function scratchTree(files: Files = {}): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "brine-tree-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

export function writeFiles(root: string, files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** A top file that gives every minion these SLS names. */
export function topOf(...names: string[]): string {
  return `base:\n  '*': [${names.join(", ")}]\n`;
}
