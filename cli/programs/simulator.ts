import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { loadMinionConfig } from "../../libs/config/index.ts";
import { runMinion } from "../../services/minion/index.ts";
import { runService, takeReadyNotifier } from "../service.ts";

const STARTED_AT_ONCE = 50;

/** Many real minions in one process, for `brine-dev up --simulate`: the folder of their folders, then their ids. */
export function main([folder = "", ...ids]: string[]): Promise<number> {
  const notifyReady = takeReadyNotifier();
  return runService("simulator", { level: "error", warnings: [] }, async (log, signal) => {
    setMaxListeners(0, signal);
    const running: Promise<void>[] = [];
    const queue = ids.values();
    const startSome = async (): Promise<void> => {
      for (const id of queue) {
        await new Promise<void>((settled, failed) => {
          running.push(
            runMinion(loadMinionConfig(join(folder, id)), log.child({ minion: id }), signal, settled).catch(
              failed,
            ),
          );
        });
      }
    };
    await Promise.all(Array.from({ length: STARTED_AT_ONCE }, startSome));
    notifyReady();
    await Promise.all(running);
  });
}
