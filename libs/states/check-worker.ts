import { connectToParent, onCall } from "../child/index.ts";
import { type Catalog, ExecutionError } from "../execution/index.ts";
import { type Dict, dict } from "../python/index.ts";
import { fileRootsOf } from "../roots/index.ts";
import { checkHighstate } from "./check.ts";
import { type CheckOrder, checkMinion } from "./check-messages.ts";

/** The main function of the process behind `brine-run state.check`. It resolves when its parent is gone. */
export async function runCheckWorker(catalog: Catalog): Promise<void> {
  let files: ReturnType<typeof fileRootsOf> | undefined;

  async function check(order: CheckOrder): Promise<Dict> {
    try {
      files ??= fileRootsOf(order.opts);
      return await checkHighstate({ ...order, files, catalog });
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      return dict({ errors: [error.message] });
    }
  }

  await connectToParent([onCall(checkMinion, check)]).closed;
}
