export * from "./cursors.ts";
export * from "./due.ts";
export * from "./entries.ts";
export { formatTime } from "./times.ts";
