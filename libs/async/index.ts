export * from "./batched.ts";
export * from "./limiter.ts";
export * from "./per-turn.ts";
export * from "./serial-queue.ts";
