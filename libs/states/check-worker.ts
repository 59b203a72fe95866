import { connectToParent, onCall } from "../child/index.ts";
import {
  type ExecutionContext,
  ExecutionError,
  type Facts,
  type FileSource,
  type Mine,
} from "../execution/index.ts";
import { type Dict, dict } from "../python/index.ts";
import { fileRootsOf } from "../roots/index.ts";
import { checkHighstate } from "./check.ts";
import { type CheckOrder, checkMinion, readMine } from "./check-messages.ts";

/** Gives the functions and states of a minion, whose site's code is listed and never run. */
type OpenContext = (facts: Facts, files: FileSource, readMine: Mine["get"]) => ExecutionContext;

/** The main function of the process behind `brine-run state.check`. It resolves when its parent is gone. */
export async function runCheckWorker(openContext: OpenContext): Promise<void> {
  let files: FileSource | undefined;

  async function check(order: CheckOrder): Promise<Dict> {
    try {
      files ??= fileRootsOf(order.serving);
      const context = openContext(order, files, (target, name) => parent.call(readMine, { ...target, name }));
      return await checkHighstate({
        ...order,
        files,
        catalog: context.catalog,
        getFromMine: order.hasMine ? (args, kwargs) => context.call("mine.get", args, kwargs) : undefined,
      });
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      return dict({ errors: [error.message] });
    }
  }

  const parent = connectToParent([onCall(checkMinion, check)]);
  await parent.closed;
}
