import type { ExecutionModule } from "../../../libs/execution/index.ts";

/** Each module loads on first use, so an idle minion holds few of them. */
export const builtinModules: Readonly<Record<string, () => Promise<ExecutionModule>>> = {
  cmd: async () => (await import("../modules/cmd/index.ts")).cmd,
  cp: async () => (await import("../modules/cp.ts")).cp,
  disk: async () => (await import("../modules/disk.ts")).disk,
  environ: async () => (await import("../modules/environ.ts")).environ,
  file: async () => (await import("../modules/file/index.ts")).file,
  grains: async () => (await import("../modules/grains.ts")).grains,
  group: async () => (await import("../modules/group.ts")).group,
  log: async () => (await import("../modules/log.ts")).log,
  mine: async () => (await import("../modules/mine.ts")).mine,
  network: async () => (await import("../modules/network.ts")).network,
  saltutil: async () => (await import("../modules/saltutil.ts")).saltutil,
  slsutil: async () => (await import("../modules/slsutil.ts")).slsutil,
  status: async () => (await import("../modules/status/index.ts")).status,
  test: async () => (await import("../modules/test.ts")).test,
  user: async () => (await import("../modules/user.ts")).user,
  pkg: async () => (await import("../modules/pkg.ts")).pkg,
  service: async () => (await import("../modules/service.ts")).service,
};
