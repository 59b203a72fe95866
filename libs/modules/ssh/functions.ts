import type { ExecutionModule } from "../../execution/index.ts";
import { knownHostFunctions } from "./known-hosts.ts";

export const functions: ExecutionModule = { ...knownHostFunctions };
