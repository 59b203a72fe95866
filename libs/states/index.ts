export { type CheckRequest, checkHighstate } from "./check.ts";
export { type CheckFindings, type CheckOrder, type Counts, runCheckWorker } from "./check-worker.ts";
export * from "./operations.ts";
export { describeRuns, takeTurn } from "./run/lock.ts";
export type { Selection } from "./selection.ts";
export { type FunctionCatalog, PillarError, type RunOptions, Session } from "./session.ts";
