export * from "./holds.ts";
export { refuseSettings, repoParams, type Selection, transactionParams } from "./manager.ts";
export * from "./packages.ts";
export * from "./targets.ts";
export * from "./versions.ts";
