export { localClaims } from "./claims.ts";
export { createContext, type Job, type JobContext } from "./context.ts";
export { Interpreter } from "./interpreter.ts";
export { loadSiteGrains } from "./load-grains.ts";
export { PythonError, type RenderSource, SHORT_LIMIT_SECONDS } from "./scope.ts";
export { serverHost } from "./server-host.ts";
export { forbidSiteModules, type RunRunner } from "./site.ts";
export { summarize } from "./summary.ts";
