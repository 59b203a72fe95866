export { ensureBroker } from "./broker-program.ts";
export { Sandbox } from "./sandbox.ts";
