import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const SLOW = /test\/(fleet|hosts|releases|simulator|services\/jobcache|cli)\//;

/** Tests that mostly wait on real servers start first, so that the run doesn't end on one of them alone. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    return files.toSorted((a, b) => Number(SLOW.test(b.moduleId)) - Number(SLOW.test(a.moduleId)));
  }
}

/** A cluster needs a current broker. */
const CLUSTER_TESTS = "test/fleet/**/*cluster*.test.ts";
/** These depend on how the broker behaves, so they run on both. */
const BUS_TESTS = [
  "test/fleet/chaos/chaos.test.ts",
  "test/fleet/faults/{broker,lost-tail,true-outcomes}.test.ts",
  "test/fleet/jobs/{followers,outcomes}.test.ts",
  "test/fleet/links/slow-link.test.ts",
  "test/fleet/log/*.test.ts",
];

// Generous, because a limit here only ends a hung test; speed is the benchmark's business.
const limits = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    // A missing snapshot fails, rather than being written and passing. `--update` writes it.
    update: "none",
    // More than there are cores, since most of these tests wait.
    maxWorkers: 4,
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: { ...limits, name: "main", include: ["test/**/*.test.ts"], exclude: [CLUSTER_TESTS] } },
      {
        test: {
          ...limits,
          name: "current-broker",
          include: [...BUS_TESTS, CLUSTER_TESTS],
          setupFiles: "test/support/use-current-broker.ts",
        },
      },
    ],
  },
});
