export { type RebuildProgress, type RebuildResult, rebuild } from "./rebuild.ts";
export { runJobcache } from "./service.ts";
export { type HistoryStatus, readStatus } from "./status.ts";
