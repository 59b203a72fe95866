import type { StateModule } from "../execution/index.ts";

/**
 * Every state module, by the name that SLS files use. A run loads only those that it needs.
 * One line each: `file: async () => (await import("./file/states.ts")).file,`
 */
export const stateModules: Readonly<Record<string, () => Promise<StateModule>>> = {
  archive: async () => (await import("./archive/states.ts")).archive,
  file: async () => (await import("./file/states.ts")).file,
  git: async () => (await import("./git/states.ts")).git,
  cmd: async () => (await import("./cmd/states.ts")).cmd,
  grains: async () => (await import("./grains/states.ts")).grains,
  module: async () => (await import("./module/states.ts")).moduleStates,
  test: async () => (await import("./test/states.ts")).test,
  cron: async () => (await import("./cron/states.ts")).cron,
  group: async () => (await import("./group/states.ts")).group,
  host: async () => (await import("./host/states.ts")).host,
  pkg: async () => (await import("./pkg/states.ts")).pkg,
  pkgrepo: async () => (await import("./pkgrepo/states.ts")).pkgrepo,
  service: async () => (await import("./service/states.ts")).service,
  ssh_auth: async () => (await import("./ssh_auth/states.ts")).sshAuth,
  sysctl: async () => (await import("./sysctl/states.ts")).sysctl,
  user: async () => (await import("./user/states.ts")).user,
};
