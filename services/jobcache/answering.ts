import { type BusConnection, serve } from "../../libs/bus/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { pause } from "../../libs/platform/index.ts";
import { encode, subjects } from "../../libs/protocol/index.ts";
import type { Projector } from "./projector.ts";
import { historyRoutes } from "./queries/routes.ts";

/** Sent to `subjects.projection` by a jobcache without a database. Only a projecting one replies. */
const PEER_PROBE = "peer";
const PROBE_MS = 500;
const CHECK_MS = 50;

/**
 * Answers requests while this jobcache should, until the connection closes. That is while it projects, or
 * while it has no database and no other projects either, so that someone says that the database is down.
 */
export async function answerRequests(
  connection: BusConnection,
  projector: Projector,
  log: Logger,
): Promise<void> {
  let stop: (() => void) | undefined;
  while (!connection.isClosed()) {
    const waitsAlone = projector.role === "waiting" && !(await anotherProjects(connection));
    if (connection.isClosed()) return;
    if (waitsAlone || projector.role === "projecting") {
      stop ??= subscribe(connection, projector, log);
    } else {
      stop?.();
      stop = undefined;
    }
    await pause(connection.clock, projector.role === "starting" ? CHECK_MS : PROBE_MS / 2);
  }
}

function anotherProjects(connection: BusConnection): Promise<boolean> {
  return connection.request(subjects.projection, PEER_PROBE, { timeout: PROBE_MS }).then(
    () => true,
    () => false,
  );
}

function subscribe(connection: BusConnection, projector: Projector, log: Logger): () => void {
  const onError = (error: unknown): void => log.error(`A request failed: ${projector.describe(error)}`);
  const stopServing = serve(connection, historyRoutes(connection, projector), { onError });
  const status = connection.subscribe(subjects.projection, {
    callback: (error, message) => {
      if (error) onError(error);
      else if (projector.db || message.string() !== PEER_PROBE)
        projector
          .status()
          .then((status) => message.respond(encode(status)))
          .catch(onError);
    },
  });
  return () => {
    stopServing();
    status.unsubscribe();
  };
}
