export { SetupError } from "../bus/index.ts";
export { type JobState, type Outcome, RequestError, type Run, silenceText } from "../protocol/index.ts";
export { BrineClient } from "./client.ts";
export type { FollowOptions, RunUpdate } from "./follow.ts";
export type { LiveEvent } from "./live.ts";
export { JobInterruptedError, type JobRequest, type Publication } from "./publish.ts";
export type { ClientOptions } from "./session.ts";
