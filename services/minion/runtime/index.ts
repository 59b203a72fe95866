export { createContext, forbidSiteModules, type Job, type JobContext } from "../../../libs/site/index.ts";
export type { CallResult } from "./call-result.ts";
export { executeCall } from "./execute.ts";
export { createLocalHost } from "./local-host.ts";
export { builtins } from "./registry.ts";
