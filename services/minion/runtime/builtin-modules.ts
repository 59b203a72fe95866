import type { ExecutionModule } from "../../../libs/execution/index.ts";

/** Each module loads on first use, so an idle minion holds few of them. */
export const builtinModules: Readonly<Record<string, () => Promise<ExecutionModule>>> = {
  cmd: async () => (await import("../modules/cmd/index.ts")).cmd,
  cp: async () => (await import("../modules/cp.ts")).cp,
  environ: async () => (await import("../modules/environ.ts")).environ,
  grains: async () => (await import("../modules/grains.ts")).grains,
  group: async () => (await import("../modules/group.ts")).group,
  log: async () => (await import("../modules/log.ts")).log,
  mine: async () => (await import("../modules/mine.ts")).mine,
  saltutil: async () => (await import("../modules/saltutil.ts")).saltutil,
  user: async () => (await import("../modules/user.ts")).user,
  test: async () => (await import("../modules/test.ts")).test,
};
