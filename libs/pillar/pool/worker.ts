import { setImmediate } from "node:timers/promises";
import { connectToParent, onCall } from "../../child/index.ts";
import { decode, dictField, validate } from "../../protocol/index.ts";
import { Interpreter, type RunRunner } from "../../site/index.ts";
import { SlsCache } from "../../sls/index.ts";
import { loadPillarFunctions } from "../functions.ts";
import { PillarTree } from "../tree.ts";
import { answerOrder } from "./answer-order.ts";
import { type Batch, compileBatch, progress, ready, runRunner } from "./messages.ts";
import { Outbox } from "./outbox.ts";

/** All that a compile waits for has a time limit of its own, so waiting is no hang. */
const SIGN_OF_LIFE_MS = 2000;

/** The main function of the process that a `PillarPool` starts. It resolves when its parent is gone. */
export async function runPillarWorker(): Promise<void> {
  const pool = connectToParent([onCall(compileBatch, work)]);
  const outbox = new Outbox(pool);
  const showLife = () => {
    void outbox.flush();
    void pool.notify(progress, undefined);
  };
  // Decrypting many secrets is slow, and the pool must not take that for a hang.
  const cache = new SlsCache(showLife);
  let current: { revision: string; tree: PillarTree } | undefined;
  const interpreter = new Interpreter();
  const runBuiltinRunner: RunRunner = (fun, args, kwargs) =>
    pool.call(runRunner, { fun, args: [...args], kwargs });

  async function work(
    { revision, config, siteModules, restrictions, commonGrains, logsDebug, orders }: Batch,
    dropped: AbortSignal,
  ): Promise<void> {
    const functions = await loadPillarFunctions();
    const openTree = () => {
      if (current?.revision !== revision) {
        // The configuration may name another Python now.
        interpreter.close();
        current = { revision, tree: new PillarTree(validate(dictField, decode(config))) };
      }
      return current.tree;
    };
    const site = { interpreter, runBuiltinRunner, modules: siteModules };
    const workshop = {
      openTree,
      cache,
      functions,
      site,
      restrictions,
      commonGrains: [...commonGrains],
      logsDebug,
      timed: new Set<string>(),
      announce: (file: string) => void pool.notify(progress, file),
      beforeWaiting: () => void outbox.flush(),
    };
    const alive = setInterval(showLife, SIGN_OF_LIFE_MS);
    try {
      for (const order of orders) {
        const answer = await answerOrder(order, workshop);
        outbox.add(order.serial, answer);
        if (order.mayWait && !answer.failure?.runaway && !answer.isVolatile && !outbox.isDue) continue;
        await outbox.flush();
        await setImmediate();
        // After a runaway the pool sends the rest again, with that file restricted.
        if (dropped.aborted || answer.failure?.runaway) break;
      }
    } finally {
      clearInterval(alive);
    }
  }

  void pool.notify(ready, undefined);
  await pool.closed;
}
