import type { RunUpdate } from "../../client/index.ts";
import { isJid, lookUp, UnknownJobError } from "../../client/look-up.ts";
import { flag, text, withDefault } from "../../execution/index.ts";
import { someOf } from "../../output/index.ts";
import { cancelJob, locateJob, RequestError } from "../../protocol/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { assertStreams, defineRunner } from "../runner.ts";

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

export const cancel = defineRunner({
  doc: "Skips every minion that hasn't been sent the job. Where it is under way it goes on, unless kill=True.",
  right: "operate",
  params: { jid: text, kill: withDefault(flag, false) },
  async run({ jid, kill }, { host, warn, hint = (command) => command }) {
    if (!isJid(jid)) throw new UnknownJobError(jid);
    const reply = await host.ask(cancelJob, { jid, kill }, 60_000);
    const { wasOpen, skipped, underWay, away = [], outOfReach = [], undecidable } = reply;
    if (undecidable !== undefined) {
      const problem = `No kill was ordered: only the job cache knows where job ${jid} may still run.`;
      throw new RequestError("unavailable", `${problem} ${undecidable}`);
    }
    const cancelled = wasOpen || underWay.length > 0;
    if (!cancelled && outOfReach.length === 0) {
      const isRecent = (await host.ask(locateJob, { jid })).sequence !== undefined;
      if (!isRecent && !(await lookUp(host, jid, { minion: "" })).job) throw new UnknownJobError(jid);
      warn(`Job ${jid} is closed already, so there is nothing to cancel.`);
    } else if (!kill && underWay.length > 0) {
      const remedy = hint(`brine-run jobs.cancel ${jid} kill=True`);
      warn(`Still running on ${someOf(underWay)}. To end it there: ${remedy}`);
    }
    const value = dict({ cancelled, skipped, [kill ? "killing" : "still_running"]: underWay });
    if (away.length > 0) {
      value.set("when_back", away);
      warn(`Offline: ${someOf(away)}. The kill is on record, and each gets it when it is back.`);
    }
    if (outOfReach.length > 0) {
      value.set("out_of_reach", outOfReach);
      const cause = "the minion has restarted since the job began, or has no accepted key";
      warn(`Can't kill it on ${someOf(outOfReach)}: ${cause}. Look there for what the job left running.`);
    }
    return { value, failed: outOfReach.length > 0 };
  },
});
