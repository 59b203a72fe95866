import { beforeAll, test } from "vitest";
import { cases, checkCase } from "./conformance-cases.ts";
import { minionWith } from "./tree.ts";

beforeAll(() => {
  process.umask(0o022);
});

test.for(cases)("$name", async (recorded) => {
  const { root, call } = await minionWith(recorded.files, { pillar: recorded.pillar });
  await checkCase(recorded, root, async (argv) => {
    const { value, retcode } = await call(...argv);
    return { value, exit: retcode === 0 ? 0 : 1 };
  });
});
