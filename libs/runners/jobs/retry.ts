import { isJid, lookUp, UnknownJobError } from "../../client/look-up.ts";
import { underTicket } from "../../client/publish.ts";
import { flag, text, withDefault } from "../../execution/index.ts";
import { counted, someOf } from "../../output/index.ts";
import { RequestError, retryJob } from "../../protocol/index.ts";
import { dict } from "../../python/index.ts";
import { defineRunner } from "../runner.ts";

const onRequest = withDefault(flag, false);

/** Its value is the new job's jid and minions, or empty when no minion is left. Following is up to the caller. */
export const retry = defineRunner({
  doc:
    "Publishes a job again, to the accepted minions that provably never ran it, and follows the new job.\n" +
    "Those that failed, were killed or were lost may have done some of it, so they are added only on request.\n" +
    "Earlier retries count: asking twice runs nothing twice.",
  right: "operate",
  params: { jid: text, failed: onRequest, killed: onRequest, lost: onRequest },
  async run({ jid, ...requested }, { host, warn, timeoutSeconds, onJid, beforeStreaming }) {
    if (!isJid(jid)) throw new UnknownJobError(jid);
    const stream = beforeStreaming && (await lookUp(host, jid, { minion: "" })).job?.stream;
    if (stream) await beforeStreaming();
    const also = (["failed", "killed", "lost"] as const).filter((outcome) => requested[outcome]);
    const request = { jid, also, timeoutSeconds: timeoutSeconds || undefined, stream };
    const { jid: newJid, reply } = await underTicket(
      host,
      (ticket, timeoutMs) => host.ask(retryJob, { ...request, ticket }, timeoutMs),
      onJid,
    );
    if ("undecidable" in reply) throw new RequestError("unavailable", reply.undecidable);
    const { sequence, minions, leftOut } = reply;
    for (const group of leftOut) warn(`Left out, ${group.reason}: ${someOf(group.minions)}`);
    if (sequence === undefined)
      return { value: dict(), failed: true, original: jid, leftOut, job: undefined };
    warn(`Retrying job ${jid} on ${counted(minions.length, "minion")}: ${someOf(minions)}`);
    return { value: dict({ jid: newJid, minions }), original: jid, leftOut, job: { jid: newJid, sequence } };
  },
});
