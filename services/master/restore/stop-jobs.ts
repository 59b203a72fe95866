import { readMove } from "../../../libs/authority/index.ts";
import { isUnsent } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

const REASON =
  "the master was restored from a backup in which the job had yet to be sent; it may have run since";

/**
 * A job that is open in a backup may have gone on afterwards, so none is sent again. Minions that were sent one are
 * asked what became of it, as after any restart of the broker. Of the rest nothing is known, and `skipped` would say
 * that they never ran. So they are released, with a deadline that has passed, and are `lost` in the same step.
 */
export async function stopRestoredJobs({ config, state, writer, log }: Term): Promise<void> {
  const before = readMove(config.lastGood)?.stopsJobsBefore ?? 0;
  for (const { state: job } of Array.from(state.jobs.open)) {
    if (job.publishedAt >= before || job.cancelledBy !== undefined) continue;
    const { jid } = job.published;
    log.warn(
      `Job ${jid} was open in the backup, and is sent to nobody again. See brine-run jobs.outcomes ${jid}.`,
    );
    const minions = Array.from(job.runs).flatMap(([minion, run]) => (isUnsent(run) ? minion : []));
    if (minions.length > 0)
      await writer.writeFenced({
        type: "advanced",
        jid,
        release: { minions, startBy: job.publishedAt },
        verdicts: [{ outcome: "lost", reason: REASON, minions }],
      });
    if (!job.isClosed) await writer.writeFenced({ type: "cancelled", jid, user: "brine-master restore" });
  }
}
