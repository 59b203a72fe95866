import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const SLOW = /test\/(fleet\/(chaos|faults|production)|services\/jobcache|cli)\//;

/** Tests that mostly wait on real servers start first, so that the run doesn't end on one of them alone. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    return files.toSorted((a, b) => Number(SLOW.test(b.moduleId)) - Number(SLOW.test(a.moduleId)));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    // A missing snapshot fails, rather than being written and passing. `--update` writes it.
    update: "none",
    // Generous, because a limit here only ends a hung test; speed is the benchmark's business.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
  },
});
