import type { ExecutionModule } from "../../execution/index.ts";
import { authorizedKeyFunctions } from "./authorized-keys.ts";
import { knownHostFunctions } from "./known-hosts.ts";

export const functions: ExecutionModule = { ...authorizedKeyFunctions, ...knownHostFunctions };
