import { decodeEvent, STREAM, subjectOf } from "../../../libs/protocol/index.ts";
import { plainClient } from "../../support/bus.ts";

/** All that the log holds on a subject, decoded, in order. */
export async function eventsOn(sandbox, subject) {
  const connection = await plainClient(sandbox, "operator.creds");
  try {
    const events = [];
    for (let seq = 1; ; ) {
      const request = JSON.stringify({ seq, next_by_subj: subject });
      const { message } = (
        await connection.request(`$JS.API.STREAM.MSG.GET.${STREAM}`, request, { timeout: 60_000 })
      ).json();
      if (!message) return events;
      events.push(decodeEvent(subject, Buffer.from(message.data, "base64")).event);
      seq = message.seq + 1;
    }
  } finally {
    await connection.close();
  }
}

/** A minion's tagged events whose tags start so, without the copies that a restart of the broker may bring. */
export async function firedBy(sandbox, minion, prefix) {
  const events = await eventsOn(sandbox, subjectOf("run", minion));
  const wanted = events.filter(({ type, tag }) => type === "fired" && tag.startsWith(prefix));
  return [...new Map(wanted.map((event) => [event.id, event])).values()];
}
