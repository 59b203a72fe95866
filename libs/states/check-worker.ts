import { type Catalog, ExecutionError } from "../execution/index.ts";
import { decodeValue } from "../protocol/index.ts";
import { type Dict, dict, toPlain } from "../python/index.ts";
import { fileRootsOf } from "../roots/index.ts";
import { checkHighstate } from "./check.ts";

/** What the master asks of its checking process. Both are the same build of Brine. */
export interface CheckOrder {
  readonly id: string;
  /** Encoded: the minion's grains, its pillar and its settings. */
  readonly facts: Uint8Array;
  readonly mods: readonly string[] | undefined;
  readonly saltenv: string | undefined;
}

export type Counts = Record<string, number>;

export interface CheckFindings {
  readonly states?: number;
  readonly errors: readonly string[];
  readonly missing?: Record<"functions" | "arguments" | "template_calls", Counts>;
  readonly not_evaluated?: Counts;
}

/** The main function of the process behind `brine-run state.check`. It ends when its parent does. */
export function runCheckWorker(catalog: Catalog): void {
  if (!process.send) throw new Error("The state checker is started by brine-master, not by hand.");
  let files: ReturnType<typeof fileRootsOf> | undefined;

  async function check({ facts, ...order }: CheckOrder): Promise<Dict> {
    const [grains, pillar, opts] = decodeValue(facts) as [Dict, Dict, Dict];
    try {
      files ??= fileRootsOf(opts);
      return await checkHighstate({ ...order, grains, pillar, opts, files, catalog });
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      return dict({ errors: [error.message] });
    }
  }

  process.on("disconnect", () => process.exit(0));
  process.on("message", async (order: CheckOrder) => process.send?.(toPlain(await check(order))));
}
