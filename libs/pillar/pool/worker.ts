import { setImmediate } from "node:timers/promises";
import { decodeValue } from "../../protocol/index.ts";
import type { Dict } from "../../python/index.ts";
import { SlsCache } from "../../sls/index.ts";
import { loadPillarFunctions } from "../functions.ts";
import { PillarTree } from "../tree.ts";
import { answerOrder } from "./answer-order.ts";
import type { Batch, FromWorker, ToWorker } from "./messages.ts";

/** The main function of the process that a `PillarPool` starts. It ends when its parent does. */
export function runPillarWorker(): void {
  if (!process.send) throw new Error("The pillar worker is started by brine-master, not by hand.");
  const send = (message: FromWorker) =>
    new Promise<void>((resolve) => process.send?.(message, undefined, undefined, () => resolve()));
  // Decrypting many secrets is slow, and the pool must not take that for a hang.
  const cache = new SlsCache(() => void send({ type: "progress" }));
  let current: { revision: string; tree: PillarTree } | undefined;
  let isDropped = false;

  async function work(batch: Batch): Promise<void> {
    const functions = await loadPillarFunctions();
    const openTree = () => {
      if (current?.revision !== batch.revision) {
        current = { revision: batch.revision, tree: new PillarTree(decodeValue(batch.config) as Dict) };
      }
      return current.tree;
    };
    for (const order of batch.orders) {
      const announce = (file: string) => order.announces && void send({ type: "progress", file });
      const answer = answerOrder(order, {
        openTree,
        cache,
        functions,
        restrictions: batch.restrictions,
        announce,
      });
      await send({ type: "answer", serial: order.serial, answer });
      await setImmediate();
      // After a runaway the pool sends the rest again, with that file restricted.
      if (isDropped || answer.failure?.runaway) break;
    }
    await send({ type: "idle" });
  }

  process.on("disconnect", () => process.exit(0));
  process.on("message", (message: ToWorker) => {
    isDropped = message.type === "drop";
    if (message.type === "batch") void work(message);
  });
  void send({ type: "idle" });
}
