export type { CallResult } from "./call-result.ts";
export { createContext, type Job, type JobContext } from "./context.ts";
export { executeCall } from "./execute.ts";
export { createLocalHost } from "./local-host.ts";
export { registryOf } from "./registry.ts";
export { forbidSiteModules } from "./site-modules.ts";
