import type { StateModule } from "../state-function.ts";

/**
 * Every state module, by the name that SLS files use. A run loads only those that it needs.
 * One line each: `file: async () => (await import("./file/index.ts")).file,`
 */
export const stateModules: Readonly<Record<string, () => Promise<StateModule>>> = {
  archive: async () => (await import("./archive/index.ts")).archive,
  file: async () => (await import("./file/index.ts")).file,
  git: async () => (await import("./git/index.ts")).git,
  cmd: async () => (await import("./cmd/index.ts")).cmd,
  grains: async () => (await import("./grains.ts")).grains,
  module: async () => (await import("./module.ts")).moduleStates,
  test: async () => (await import("./test.ts")).test,
  cron: async () => (await import("./cron/index.ts")).cron,
  group: async () => (await import("./group.ts")).group,
  host: async () => (await import("./host.ts")).host,
  pkg: async () => (await import("./pkg/index.ts")).pkg,
  pkgrepo: async () => (await import("./pkgrepo/index.ts")).pkgrepo,
  service: async () => (await import("./service.ts")).service,
  ssh_auth: async () => (await import("./ssh-auth/index.ts")).sshAuth,
  sysctl: async () => (await import("./sysctl.ts")).sysctl,
  user: async () => (await import("./user/index.ts")).user,
};
