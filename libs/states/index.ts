export { checkHighstate } from "./check.ts";
export * from "./check-messages.ts";
export { runCheckWorker } from "./check-worker.ts";
export * from "./operations.ts";
export { describeRuns, takeTurn } from "./run/lock.ts";
export { PillarError, Session } from "./run/session.ts";
