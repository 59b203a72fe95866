import { connectToParent, onCall } from "../child/index.ts";
import { type Catalog, ExecutionError, type Facts, type FileSource } from "../execution/index.ts";
import { type Dict, dict } from "../python/index.ts";
import { fileRootsOf } from "../roots/index.ts";
import { checkHighstate } from "./check.ts";
import { type CheckOrder, checkMinion } from "./check-messages.ts";

/** Gives the functions and states of a minion, whose site's code is listed and never run. */
type OpenCatalog = (facts: Facts, files: FileSource) => Catalog;

/** The main function of the process behind `brine-run state.check`. It resolves when its parent is gone. */
export async function runCheckWorker(openCatalog: OpenCatalog): Promise<void> {
  let files: FileSource | undefined;

  async function check(order: CheckOrder): Promise<Dict> {
    try {
      files ??= fileRootsOf(order.serving);
      return await checkHighstate({ ...order, files, catalog: openCatalog(order, files) });
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      return dict({ errors: [error.message] });
    }
  }

  await connectToParent([onCall(checkMinion, check)]).closed;
}
