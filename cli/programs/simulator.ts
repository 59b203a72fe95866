import { join } from "node:path";
import { loadMinionConfig } from "../../libs/config/index.ts";
import { shareMachineGrains } from "../../libs/host/grains/index.ts";
import { runMinion, SharedRuns } from "../../services/minion/index.ts";
import { runService, takeReadyNotifier } from "../service.ts";

const STARTED_AT_ONCE = 100;

/** Many real minions in one process, for `brine-dev up --simulate`: the folder of their folders, then their ids. */
export function main([folder = "", ...ids]: string[]): Promise<number> {
  const notifyReady = takeReadyNotifier();
  shareMachineGrains();
  return runService("simulator", { level: "error", warnings: [] }, async (log, signal) => {
    // One signal each, since adding a listener takes longer with each that a signal has.
    const stops = new Map(ids.map((id) => [id, new AbortController()]));
    signal.addEventListener("abort", () => {
      for (const stop of stops.values()) stop.abort();
    });
    const sharedRuns = new SharedRuns();
    const running: Promise<void>[] = [];
    const queue = stops.entries();
    const startSome = async (): Promise<void> => {
      for (const [id, stop] of queue) {
        await new Promise<void>((settled, failed) => {
          running.push(
            runMinion(
              loadMinionConfig(join(folder, id)),
              log.child({ minion: id }),
              stop.signal,
              settled,
              sharedRuns,
            ).catch(failed),
          );
        });
      }
    };
    await Promise.all(Array.from({ length: STARTED_AT_ONCE }, startSome));
    notifyReady();
    await Promise.all(running);
  });
}
