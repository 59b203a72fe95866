import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { compilePillar } from "../../../libs/pillar/public.ts";
import { scratchTree } from "./scratch-tree.ts";

interface Case {
  name: string;
  files: Record<string, string>;
  id: string;
  grains: object;
  options?: object;
  pillar?: object;
  error?: { file: string };
}

const { cases } = JSON.parse(
  readFileSync(new URL("../../conformance/pillar.json", import.meta.url), "utf8"),
) as {
  cases: Case[];
};

test.each(cases)("$name", async ({ files, id, grains, options, pillar, error }) => {
  const input = { id, grains, config: { ...options, pillar_roots: { base: [scratchTree(files)] } } };
  // The second round runs on warm caches, which the first must have left intact.
  for (let round = 0; round < 2; round++) {
    if (error) await expect(compilePillar(input)).rejects.toMatchObject({ file: error.file });
    else expect(await compilePillar(input)).toEqual(pillar);
  }
  // The cases describe the cause in words of their own, so a snapshot pins Brine's.
  if (error) expect(await compilePillar(input).catch(({ reason }) => reason)).toMatchSnapshot();
});
