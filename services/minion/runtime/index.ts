export { createContext, type Job, type JobContext } from "./context.ts";
export { type Call, type CallResult, executeCall } from "./execute.ts";
export { createLocalHost, type LocalHostOptions } from "./local-host.ts";
export { findFunction, listFunctions } from "./registry.ts";
export { forbidSiteModules } from "./site-modules.ts";
