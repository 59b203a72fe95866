import { HISTORY_WAIT_MS } from "../client/look-up.ts";
import { listReactions } from "../protocol/index.ts";
import { dict } from "../python/index.ts";
import { isoTime, warnOfLag } from "./jobs/description.ts";
import { cutShort, globs, limit, time } from "./jobs/filters.ts";
import { defineQuery } from "./runner.ts";

export const reactorHistory = defineQuery({
  doc:
    "The latest reactions that pass every filter, oldest first, each with its event. Failed renders are among them.\n" +
    "tag, file and outcome take globs. Times are UTC unless they name a zone.",
  right: "history",
  params: { tag: globs, file: globs, outcome: globs, start_time: time, end_time: time, limit },
  async run({ tag: tags, file: files, outcome: outcomes, start_time: from, end_time: to, limit }, context) {
    const request = { tags, files, outcomes, from, to, limit };
    const { reactions, more, lag } = await context.host.ask(listReactions, request, HISTORY_WAIT_MS);
    warnOfLag(context, lag);
    if (more) context.warn(cutShort(reactions.length, "reaction"));
    return reactions
      .reverse()
      .map(({ eventAt, tag, minion, sequence, file, name, fun, target, outcome, jid, detail, note }) =>
        dict({
          event: dict({ tag, at: isoTime(eventAt), minion, sequence }),
          file,
          id: name,
          fun,
          tgt: target,
          outcome,
          jid: outcome === "published" ? jid : undefined,
          detail,
          note,
        }),
      );
  },
});
