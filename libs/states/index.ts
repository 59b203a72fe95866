export { checkHighstate } from "./check.ts";
export { type CheckFindings, type CheckOrder, type Counts, runCheckWorker } from "./check-worker.ts";
export * from "./operations.ts";
export { describeRuns, takeTurn } from "./run/lock.ts";
export { PillarError, Session } from "./run/session.ts";
