export * from "./batched.ts";
export * from "./serial-queue.ts";
