import { defineFunction, type ExecutionModule } from "../../execution/index.ts";
import { eachLevel } from "./levels.ts";

export const functions: ExecutionModule = eachLevel((writer) => defineFunction({ ...writer, mode: "quick" }));
