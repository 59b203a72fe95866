import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MINIONS_PER_SIMULATOR } from "../infra/sandbox/fleet.ts";
import { ensureBroker } from "../infra/sandbox/index.ts";
import { freePort } from "../infra/sandbox/layout.ts";
import { inLanes } from "../libs/async/index.ts";
import { Authority, brokerConfig } from "../libs/authority/index.ts";
import { isNoResponder, NKey } from "../libs/bus/index.ts";
import { connectBare } from "./bare-client.ts";
import { PACKAGE_ROOT } from "./brine-fleet.ts";
import { check, medianOf } from "./measure.ts";
import { type Run, writeFiles } from "./run.ts";

const ASKED_AT_ONCE = 200;
/** So that asking for those that aren't back yet takes little from those that are connecting. */
const ASK_AGAIN_MS = 100;

/**
 * The broker's own limit for a restart: from its start until each client has reconnected and answered a request.
 * It has the sandbox's broker program and settings, and as many credentials and processes, but no log.
 */
export async function timeBareReconnect(run: Run, connections: number, rounds: number): Promise<number> {
  const dir = join(run.dir, "bare-reconnect");
  const listen = `127.0.0.1:${await freePort()}`;
  const authority = Authority.generate({ name: "admin", publicKey: NKey.generate("user").publicKey });
  writeFiles(dir, {
    "authority.json": JSON.stringify(authority.seeds),
    "broker.conf": await brokerConfig(authority, { name: "bare", listen, storeDir: dir, logMaxBytes: 0 }),
  });
  const startBroker = () =>
    run.server([ensureBroker((line) => run.say(line)), "-c", join(dir, "broker.conf")]);
  let broker = startBroker();
  const requester = await connectBare(listen, authority);
  const responders = [];
  for (let first = 0; first < connections; first += MINIONS_PER_SIMULATOR) {
    const range = [first, Math.min(first + MINIONS_PER_SIMULATOR, connections)].map(String);
    const program = join(PACKAGE_ROOT, "dist", "bench", "bare-responder.js");
    responders.push(run.server([process.execPath, program, listen, ...range, join(dir, "authority.json")]));
  }
  await Promise.all(responders.map(({ spoke }) => spoke));
  const askUntilAnswered = async (at: number): Promise<void> => {
    for (
      const giveUpAt = performance.now() + 120_000;
      performance.now() < giveUpAt;
      await sleep(ASK_AGAIN_MS)
    ) {
      const reply = await requester
        .request(`bare.${at}`, "ping", { timeout: 60_000 })
        .catch((error: unknown) => {
          if (!isNoResponder(error)) throw error;
        });
      if (reply) return check(reply.string() === "true", "a bare reply was not true.");
    }
    check(false, "a bare client did not reconnect.");
  };
  const restart = async (): Promise<number> => {
    const statuses = requester.status();
    await broker.stop();
    const began = performance.now();
    broker = startBroker();
    for await (const { type } of statuses) if (type === "reconnect") break;
    await inLanes(ASKED_AT_ONCE, new Array(connections).keys(), askUntilAnswered);
    return performance.now() - began;
  };
  try {
    return await medianOf(rounds, restart, 0);
  } finally {
    await requester.close();
    for (const server of [...responders, broker]) await server.stop();
  }
}
