import type { ExecutionModule } from "../../execution/index.ts";
import { backupFunctions } from "./functions/backups.ts";
import { contentFunctions } from "./functions/content.ts";
import { editingFunctions } from "./functions/editing.ts";
import { filterFunctions } from "./functions/filters.ts";
import { find } from "./functions/find.ts";
import { inspectionFunctions } from "./functions/inspection.ts";
import { ownershipFunctions } from "./functions/ownership.ts";
import { treeFunctions } from "./functions/tree.ts";

export const functions: ExecutionModule = {
  ...backupFunctions,
  ...contentFunctions,
  ...editingFunctions,
  ...filterFunctions,
  ...inspectionFunctions,
  ...ownershipFunctions,
  ...treeFunctions,
  find,
};
