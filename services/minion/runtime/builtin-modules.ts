import type { ExecutionModule } from "../../../libs/execution/index.ts";

/** Each module loads on first use, so an idle minion holds few of them. */
export const builtinModules: Readonly<Record<string, () => Promise<ExecutionModule>>> = {
  test: async () => (await import("../modules/test.ts")).test,
};
