import { text, withDefault } from "../../../libs/execution/index.ts";
import { withFileRoots } from "../serving/files.ts";
import { defineRunner } from "./runner.ts";

export const fileEnvironments = defineRunner({
  forReadOnly: true,
  params: {},
  run: async (_named, term) => ({ value: await withFileRoots(term, (roots) => roots.environments()) }),
});

export function listing(kind: "files" | "directories") {
  return defineRunner({
    forReadOnly: true,
    params: { saltenv: withDefault(text, "base") },
    run: async ({ saltenv }, term) => ({
      value: (await withFileRoots(term, (roots) => roots.list(saltenv)))[kind],
    }),
  });
}

/** Every request looks at the disk, so all that is left to do is to see that the roots can be served. */
export const updateFiles = defineRunner({
  forReadOnly: true,
  params: {},
  run: (_named, term) => withFileRoots(term, async () => ({ value: true })),
});
