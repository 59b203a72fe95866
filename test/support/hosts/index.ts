export { joinMaster, joinSandbox, startMaster } from "./fleet.ts";
export type { TestHost } from "./host.ts";
export { NO_HOSTS, TestNetwork, useHosts } from "./network.ts";
export { buildPackage } from "./packages.ts";
