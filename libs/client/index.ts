export { SetupError } from "../bus/index.ts";
export { formatOutput, OUTPUTTERS, OutputError, type OutputOptions } from "../output/index.ts";
export {
  cancelJob,
  hasReturned,
  isOpen,
  listActiveJobs,
  listJobs,
  listMinions,
  logOut,
  type Outcome,
  provablyNeverRan,
  RequestError,
  type Run,
  readLogin,
  resolveTarget,
  runOnMaster,
  type StoredJob,
  type StoredRun,
  silenceText,
} from "../protocol/index.ts";
export { toPlain, type Value } from "../python/index.ts";
export { BrineClient } from "./client.ts";
export type { FollowedJob, FollowOptions, JobLocation, RunUpdate } from "./follow.ts";
export type { ClientOptions } from "./line.ts";
export type { LiveEvent } from "./live.ts";
export { UnknownJobError } from "./look-up.ts";
export { type CallRequest, JobInterruptedError, type JobRequest, type Publication } from "./publish.ts";
