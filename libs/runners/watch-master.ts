import { pause, systemClock } from "../platform/index.ts";
import { RequestError, readEpoch } from "../protocol/index.ts";
import type { RunnerHost } from "./runner.ts";

const ASK_EVERY_MS = 2000;
const SILENT_AFTER_MS = 10_000;

/**
 * Waits for an answer that may take long, but only while the master is heard from. A broker that is stuck on its
 * disk stops reading the master's connection, so the master can't say so itself.
 */
export async function whileMasterAnswers<Answer>(host: RunnerHost, answer: Promise<Answer>): Promise<Answer> {
  const done = new AbortController();
  async function watch(): Promise<Answer> {
    for (;;) {
      await pause(systemClock, ASK_EVERY_MS, done.signal);
      if (done.signal.aborted) return answer;
      await host.ask(readEpoch, {}, SILENT_AFTER_MS).catch((cause: unknown) => {
        if (!(cause instanceof RequestError) || cause.code !== "unavailable") return;
        const advice =
          "Read its log and the broker's. A broker whose disk is full gets stuck: free space there, and restart it.";
        throw new RequestError("unavailable", `${cause.message} ${advice}`, { cause });
      });
    }
  }
  return Promise.race([answer, watch()]).finally(() => done.abort());
}
