export * from "./grains-file.ts";
export * from "./load-grains.ts";
export { nameGrains } from "./network.ts";
