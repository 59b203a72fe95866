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
};
