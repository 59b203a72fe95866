import { describeFailure } from "../../../libs/bus/index.ts";
import { isoTime, startTagOf } from "../../../libs/protocol/index.ts";
import { pythonStr } from "../../../libs/python/index.ts";
import type { Parts } from "../jobs/parts.ts";

/** Call it once, when the minion is ready for the jobs that a reactor may answer with. Never rejects. */
export async function announceStart({ config, host, instance, clock, outbox, log }: Parts): Promise<void> {
  const wanted = config.settings.start_event_grains ?? [];
  const grains = new Map([...host.grains()].filter(([name]) => wanted.includes(pythonStr(name))));
  const data = `Minion ${config.id} started at ${isoTime(clock.wall())}`;
  const fields = {
    id: instance,
    tag: startTagOf(config.id),
    data,
    grains: wanted.length > 0 ? grains : undefined,
  };
  // A power loss is followed by another start, and a sync would cost the idle minion four threads.
  await outbox
    .fire(fields, "never")
    .catch((error: unknown) => log.error(`The start event was not sent: ${describeFailure(error)}`));
}
