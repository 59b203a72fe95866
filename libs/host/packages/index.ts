export { Apt } from "./apt.ts";
export * from "./holds.ts";
export {
  foreignSettings,
  refuseForeignSettings,
  repoParams,
  type Selection,
  type Tool,
  transactionParams,
} from "./manager.ts";
export * from "./packages.ts";
export * from "./targets.ts";
export * from "./versions.ts";
