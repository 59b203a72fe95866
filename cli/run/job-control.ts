import { UnknownJobError } from "../../libs/client/index.ts";
import { flag, text, withDefault } from "../../libs/execution/index.ts";
import { cancelJob, locateJob } from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { JobWatch } from "../job/watch.ts";
import { someOf } from "../terminal/wording.ts";
import { defineQuery, defineRunner } from "./runner.ts";

export const follow = defineRunner({
  doc: "Prints a job from its start, and waits for its end, as brine does, with the same exit codes.",
  params: { jid: text },
  run: ({ jid }, operator, options) => new JobWatch(operator, options).resume(jid),
});

export const cancel = defineQuery({
  doc: "Skips every minion that hasn't been sent the job. Where it is under way it goes on, unless kill=True.",
  params: { jid: text, kill: withDefault(flag, false) },
  async run({ jid, kill }, { client, terminal, hint }) {
    if (!/^\d{20}$/.test(jid)) throw new UnknownJobError(jid);
    const { wasOpen, skipped, underWay } = await client.ask(cancelJob, { jid, kill }, 60_000);
    if (!wasOpen) {
      const isRecent = (await client.ask(locateJob, { jid })).sequence !== undefined;
      if (!isRecent && !(await client.lookUp(jid, { minion: "" })).job) throw new UnknownJobError(jid);
      terminal.warn(`Job ${jid} is closed already, so there is nothing to cancel.`);
    } else if (!kill && underWay.length > 0) {
      const remedy = hint(`brine-run jobs.cancel ${jid} kill=True`);
      terminal.warn(`Still running on ${someOf(underWay)}. To end it there: ${remedy}`);
    }
    return dict({ cancelled: wasOpen, skipped, [kill ? "killing" : "still_running"]: underWay });
  },
});
