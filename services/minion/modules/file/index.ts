import type { ExecutionModule } from "../../../../libs/execution/index.ts";
import { contentFunctions } from "./content.ts";
import { editingFunctions } from "./editing.ts";
import { find } from "./find.ts";
import { inspectionFunctions } from "./inspection.ts";
import { ownershipFunctions } from "./ownership.ts";
import { treeFunctions } from "./tree.ts";

export const file: ExecutionModule = {
  ...contentFunctions,
  ...editingFunctions,
  ...inspectionFunctions,
  ...ownershipFunctions,
  ...treeFunctions,
  find,
};
