export { offeredParameters, runnerDoc, runnerUsage } from "./docs.ts";
export { grantOf, runUnderRules } from "./grants.ts";
export type { MasterAnswer, MasterRunnerName } from "./on-master.ts";
export { masterAnswerer, mayShowPillar, siteRunner } from "./on-master.ts";
export { RUNNERS } from "./registry.ts";
export {
  type Runner,
  type RunnerCall,
  type RunnerHost,
  type RunnerResult,
  type RunOptions,
  runRunner,
  unsupported,
} from "./runner.ts";
