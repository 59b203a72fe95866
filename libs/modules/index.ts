import type { ExecutionModule } from "../execution/index.ts";

/** Each module loads on first use, so an idle minion holds few of them. */
export const builtinModules: Readonly<Record<string, () => Promise<ExecutionModule>>> = {
  cmd: async () => (await import("./cmd/functions.ts")).cmd,
  cp: async () => (await import("./cp/functions.ts")).cp,
  disk: async () => (await import("./disk/functions.ts")).disk,
  environ: async () => (await import("./environ/functions.ts")).environ,
  file: async () => (await import("./file/functions.ts")).file,
  grains: async () => (await import("./grains/functions.ts")).grains,
  group: async () => (await import("./group/functions.ts")).group,
  log: async () => (await import("./log/functions.ts")).log,
  mine: async () => (await import("./mine/functions.ts")).mine,
  network: async () => (await import("./network/functions.ts")).network,
  saltutil: async () => (await import("./saltutil/functions.ts")).saltutil,
  slsutil: async () => (await import("./slsutil/functions.ts")).slsutil,
  status: async () => (await import("./status/functions.ts")).status,
  test: async () => (await import("./test/functions.ts")).test,
  user: async () => (await import("./user/functions.ts")).user,
  pkg: async () => (await import("./pkg/functions.ts")).pkg,
  service: async () => (await import("./service/functions.ts")).service,
};
