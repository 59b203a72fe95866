export { type CallOptions, callOnThisHost } from "./call.ts";
export { runMinion } from "./daemon.ts";
export { runJobProcess } from "./jobs/job-process.ts";
export { SharedRuns } from "./jobs/shared-runs.ts";
export { Identity, loadKey, VOID_JOIN_FILE } from "./link/identity.ts";
export { builtins, type CallResult } from "./runtime/index.ts";
