import { jittered, type Platform, pause, type Random, systemRandom } from "../platform/index.ts";
import type { BusConnection } from "./transport.ts";

export interface LinkOptions {
  readonly platform: Pick<Platform, "clock" | "random">;
  readonly brokers: readonly string[];
  connect(broker: string): Promise<BusConnection>;
  /** Sets up one connection's work. If it rejects, the connection is closed and another is made. */
  session(connection: BusConnection, broker: string): Promise<void> | void;
  /** Hears of each round in which no broker took the connection. It may give a longer pause, or throw to give up. */
  onFailure?(errors: unknown[], failedRounds: number): number | undefined;
  onLoss?(error: unknown): void;
  readonly maxPauseMs?: number;
  readonly signal: AbortSignal;
}

const FIRST_PAUSE_MS = 200;

/** Keeps one connection up until the signal fires. Pauses are jittered, so a fleet doesn't come back as one. */
export async function keepLinked(options: LinkOptions): Promise<void> {
  const { signal, maxPauseMs = 1000 } = options;
  const { clock, random } = options.platform;
  let failedRounds = 0;
  let lost: string | undefined;
  while (!signal.aborted) {
    const attempt = await connectToAny(options.brokers, options.connect, { lost, random });
    let pauseMs: number | undefined;
    if ("errors" in attempt) {
      failedRounds++;
      if (!signal.aborted) pauseMs = options.onFailure?.(attempt.errors, failedRounds);
    } else {
      failedRounds = 0;
      await serve(attempt.connection, attempt.broker, options);
      lost = attempt.broker;
    }
    await pause(
      clock,
      pauseMs ?? jittered(random, Math.min(FIRST_PAUSE_MS * 2 ** failedRounds, maxPauseMs)),
      signal,
    );
  }
}

async function serve(connection: BusConnection, broker: string, options: LinkOptions): Promise<void> {
  const close = (): void => void connection.close();
  if (options.signal.aborted) return close();
  options.signal.addEventListener("abort", close);
  let failure: unknown;
  try {
    await options.session(connection, broker);
  } catch (error) {
    failure = error;
    close();
  }
  const closedBy = await connection.closed();
  options.signal.removeEventListener("abort", close);
  if (!options.signal.aborted) options.onLoss?.(failure ?? closedBy);
}

/** Tries the brokers in a random order. One that was just lost comes last: if frozen, it costs a whole timeout. */
export async function connectToAny(
  brokers: readonly string[],
  connect: (broker: string) => Promise<BusConnection>,
  { lost, random = systemRandom }: { lost?: string | undefined; random?: Random } = {},
): Promise<{ connection: BusConnection; broker: string } | { errors: unknown[] }> {
  const errors: unknown[] = [];
  const lots = brokers.map((broker) => ({ broker, lot: broker === lost ? 1 : random.fraction() }));
  for (const { broker } of lots.sort((a, b) => a.lot - b.lot)) {
    try {
      return { connection: await connect(broker), broker };
    } catch (error) {
      errors.push(error);
    }
  }
  return { errors };
}
