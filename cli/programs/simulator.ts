import { join } from "node:path";
import { inLanes } from "../../libs/async/index.ts";
import { connectTo, type Transport } from "../../libs/bus/index.ts";
import { loadMinionConfig } from "../../libs/config/index.ts";
import { shareMachineGrains } from "../../libs/host/grains/index.ts";
import { runMinion, SharedRuns } from "../../services/minion/index.ts";
import { runService, takeReadyNotifier } from "../service.ts";

const STARTED_AT_ONCE = 100;

/**
 * Many real minions in one process, for `brine-dev up --simulate`: the folder of their folders, the address to connect
 * from, then their ids.
 */
export function main([folder = "", localAddress, ...ids]: string[]): Promise<number> {
  const notifyReady = takeReadyNotifier();
  shareMachineGrains();
  return runService("simulator", { level: "error", warnings: [] }, async (log, signal) => {
    // One signal each, since adding a listener takes longer with each that a signal has.
    const stops = new Map(ids.map((id) => [id, new AbortController()]));
    signal.addEventListener("abort", () => {
      for (const stop of stops.values()) stop.abort();
    });
    const transport: Transport = (broker, options) => connectTo(broker, { ...options, localAddress });
    const simulation = { sharedRuns: new SharedRuns(), transport };
    const running: Promise<void>[] = [];
    await inLanes(
      STARTED_AT_ONCE,
      stops.entries(),
      ([id, stop]) =>
        new Promise<void>((settled, failed) => {
          const config = loadMinionConfig(join(folder, id));
          running.push(
            runMinion(config, log.child({ minion: id }), stop.signal, settled, simulation).catch(failed),
          );
        }),
    );
    notifyReady();
    await Promise.all(running);
  });
}
