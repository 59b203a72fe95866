import { counter, gauge, type Metric, serveMetrics } from "../../libs/metrics/index.ts";
import { pause, systemClock } from "../../libs/platform/index.ts";
import type { Lag } from "../../libs/protocol/index.ts";
import type { Projector } from "./projector.ts";

const LAG_SAMPLE_MS = 1000;

/** Resolves once it listens, and serves until the signal fires. */
export async function startMetrics(
  address: { host: string; port: number },
  projector: Projector,
  signal: AbortSignal,
): Promise<void> {
  let lag: Lag | undefined;
  const stop = await serveMetrics(address, () => collect(projector, lag));
  const sample = async (): Promise<void> => {
    while (!signal.aborted) {
      const { connection, progress, role } = projector;
      if (role === "standby") lag = undefined;
      else if (connection) lag = await progress.lagAfter(connection, 0).catch(() => lag);
      await pause(systemClock, LAG_SAMPLE_MS, signal);
    }
  };
  void sample().finally(stop);
}

function collect({ role, progress, connection }: Projector, lag: Lag | undefined): Metric[] {
  const databaseUp = role === "projecting" || role === "standby";
  return [
    gauge("brine_jobcache_database_up", "1 while the database answers.", Number(databaseUp)),
    gauge(
      "brine_jobcache_bus_up",
      "1 while connected to a broker.",
      Number(connection?.isClosed() === false),
    ),
    gauge("brine_jobcache_projecting", "1 while this jobcache has the lead.", Number(role === "projecting")),
    gauge("brine_jobcache_sequence", "The last event whose rows are committed.", progress.cursor.sequence),
    gauge("brine_jobcache_lag_events", "Events in the log that wait to be projected.", lag?.events ?? 0),
    gauge("brine_jobcache_lag_seconds", "The age of the oldest event that waits.", lag?.seconds ?? 0),
    gauge(
      "brine_jobcache_set_aside_events",
      "Events that could not be projected.",
      progress.setAside.setAside,
    ),
    counter(
      "brine_jobcache_projected_events_total",
      "Events that this process projected.",
      progress.projected,
    ),
  ];
}
