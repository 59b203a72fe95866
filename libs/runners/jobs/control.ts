import type { RunUpdate } from "../../client/index.ts";
import { isJid, lookUp, UnknownJobError } from "../../client/look-up.ts";
import { flag, text, withDefault } from "../../execution/index.ts";
import { someOf } from "../../output/index.ts";
import { cancelJob, locateJob } from "../../protocol/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { assertStreams, defineQuery, defineRunner } from "../runner.ts";

function describeUpdate({ minion, run: { outcome, reason, retcode }, result }: RunUpdate): Dict {
  return dict({ minion, outcome, reason, retcode, return: result?.value });
}

/** Streams each change of a minion's run. Its value is each minion's last outcome. */
export const follow = defineRunner({
  doc: "Prints a job from its start, and waits for its end, as brine does, with the same exit codes.",
  right: "history",
  params: { jid: text },
  async run({ jid }, { host, signal, warn, onValue, onUpdates }) {
    assertStreams(host);
    const job = await host.follow(jid, {
      signal,
      onNotice: warn,
      onUpdates(updates, state) {
        for (const update of updates) onValue?.(describeUpdate(update), {});
        return onUpdates?.(updates, state);
      },
    });
    const value = new Map(Array.from(job.runs, ([minion, { outcome }]) => [minion, outcome]));
    return { value, failed: job.counts.succeeded < job.runs.size, job };
  },
});

export const cancel = defineQuery({
  doc: "Skips every minion that hasn't been sent the job. Where it is under way it goes on, unless kill=True.",
  right: "operate",
  params: { jid: text, kill: withDefault(flag, false) },
  async run({ jid, kill }, { host, warn, hint = (command) => command }) {
    if (!isJid(jid)) throw new UnknownJobError(jid);
    const { wasOpen, skipped, underWay } = await host.ask(cancelJob, { jid, kill }, 60_000);
    if (!wasOpen) {
      const isRecent = (await host.ask(locateJob, { jid })).sequence !== undefined;
      if (!isRecent && !(await lookUp(host, jid, { minion: "" })).job) throw new UnknownJobError(jid);
      warn(`Job ${jid} is closed already, so there is nothing to cancel.`);
    } else if (!kill && underWay.length > 0) {
      const remedy = hint(`brine-run jobs.cancel ${jid} kill=True`);
      warn(`Still running on ${someOf(underWay)}. To end it there: ${remedy}`);
    }
    return dict({ cancelled: wasOpen, skipped, [kill ? "killing" : "still_running"]: underWay });
  },
});
