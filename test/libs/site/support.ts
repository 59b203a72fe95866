import { chmodSync } from "node:fs";
import { join } from "node:path";
import { scratchMinion } from "../../support/scratch-minion.ts";
import { scratchTree } from "../pillar/scratch-tree.ts";

export const lines = (...each: string[]) => `${each.join("\n")}\n`;

/** Debian's Python with its standard library alone, as on a host with nothing installed. */
export function barePython(): string {
  const program = join(scratchTree({ python: '#!/bin/sh\nexec /usr/bin/python3 -S "$@"\n' }), "python");
  chmodSync(program, 0o755);
  return program;
}

/** A minion whose roots hold these files. */
export function siteMinion(files: Record<string, string>, { opts = {}, ...options } = {}) {
  const tree = Object.fromEntries(Object.entries(files).map(([path, text]) => [`states/${path}`, text]));
  return scratchMinion({ ...options, tree, opts: { python_executable: barePython(), ...opts } });
}

/** `id: result comment` for each state of a run, in order. */
export function outcomes(results: object): string[] {
  return Object.values(results).map(({ __id__, result, comment }) => `${__id__}: ${result} ${comment}`);
}
