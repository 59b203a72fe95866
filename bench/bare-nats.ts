import { join } from "node:path";
import { connect } from "nats";
import { MINIONS_PER_SIMULATOR } from "../infra/sandbox/fleet.ts";
import { ensureBroker } from "../infra/sandbox/index.ts";
import { freePort } from "../infra/sandbox/layout.ts";
import { PACKAGE_ROOT } from "./brine-fleet.ts";
import { check, medianOf } from "./measure.ts";
import type { Run } from "./run.ts";

/**
 * The broker's own limit: one request to each connection, and its reply. It has the sandbox's broker program
 * and as many connections in as many processes, but no credentials, no log and nothing to decode.
 */
export async function timeBareRequests(run: Run, connections: number, rounds: number): Promise<number> {
  const port = String(await freePort());
  const broker = run.server([ensureBroker((line) => run.say(line)), "-a", "127.0.0.1", "-p", port]);
  const servers = `127.0.0.1:${port}`;
  const options = { waitOnFirstConnect: true, reconnectTimeWait: 50, maxReconnectAttempts: 200 };
  const requester = await connect({ servers, noAsyncTraces: true, ...options });
  const responders = [];
  for (let first = 0; first < connections; first += MINIONS_PER_SIMULATOR) {
    const last = Math.min(first + MINIONS_PER_SIMULATOR, connections);
    const program = join(PACKAGE_ROOT, "dist", "bench", "bare-responder.js");
    responders.push(run.server([process.execPath, program, servers, String(first), String(last)]));
  }
  await Promise.all(responders.map(({ spoke }) => spoke));
  const askAll = async (): Promise<number> => {
    const began = performance.now();
    const replies = await Promise.all(
      Array.from({ length: connections }, (_, at) =>
        requester.request(`bare.${at}`, "ping", { timeout: 60_000 }),
      ),
    );
    const ms = performance.now() - began;
    check(
      replies.every((reply) => reply.string() === "true"),
      "a bare reply was not true.",
    );
    return ms;
  };
  try {
    return await medianOf(rounds, askAll, WARM_UPS);
  } finally {
    await requester.close();
    for (const server of [...responders, broker]) await server.stop();
  }
}

/** Rounds that don't count, while V8 compiles. */
export const WARM_UPS = 2;
