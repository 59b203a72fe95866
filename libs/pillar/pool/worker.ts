import { setImmediate } from "node:timers/promises";
import { connectToParent, onCall, UnsendableError } from "../../child/index.ts";
import { decode, dictField, validate } from "../../protocol/index.ts";
import { Interpreter, type RunRunner } from "../../site/index.ts";
import { SlsCache } from "../../sls/index.ts";
import { loadPillarFunctions } from "../functions.ts";
import { PillarTree } from "../tree.ts";
import { answerOrder } from "./answer-order.ts";
import {
  type Answer,
  answered,
  type Batch,
  compileBatch,
  emptyAnswer,
  progress,
  ready,
  runRunner,
} from "./messages.ts";

/** All that a compile waits for has a time limit of its own, so waiting is no hang. */
const SIGN_OF_LIFE_MS = 2000;

/** The main function of the process that a `PillarPool` starts. It resolves when its parent is gone. */
export async function runPillarWorker(): Promise<void> {
  const pool = connectToParent([onCall(compileBatch, work)]);
  // Decrypting many secrets is slow, and the pool must not take that for a hang.
  const cache = new SlsCache(() => void pool.notify(progress, undefined));
  let current: { revision: string; tree: PillarTree } | undefined;
  const interpreter = new Interpreter();
  const runBuiltinRunner: RunRunner = (fun, args, kwargs) =>
    pool.call(runRunner, { fun, args: [...args], kwargs });

  async function work(
    { revision, config, siteModules, restrictions, orders }: Batch,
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
    for (const order of orders) {
      const announce = (file: string) => order.announces && void pool.notify(progress, file);
      const alive = setInterval(() => void pool.notify(progress, undefined), SIGN_OF_LIFE_MS);
      const answer = await answerOrder(order, { openTree, cache, functions, site, restrictions, announce });
      clearInterval(alive);
      await deliver(order.serial, answer);
      await setImmediate();
      // After a runaway the pool sends the rest again, with that file restricted.
      if (dropped.aborted || answer.failure?.runaway) break;
    }
  }

  function deliver(serial: number, answer: Answer): Promise<void> {
    try {
      return pool.notify(answered, { serial, answer });
    } catch (error) {
      if (!(error instanceof UnsendableError)) throw error;
      const failure = { file: "master", message: `The pillar is too large. ${error.message}` };
      return pool.notify(answered, { serial, answer: { ...emptyAnswer(failure), probes: answer.probes } });
    }
  }

  void pool.notify(ready, undefined);
  await pool.closed;
}
