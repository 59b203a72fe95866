import { HISTORY_WAIT_MS } from "../client/look-up.ts";
import { flag, optional } from "../execution/index.ts";
import { listAudit } from "../protocol/index.ts";
import { dict } from "../python/index.ts";
import { isoTime, warnOfLag } from "./jobs/description.ts";
import { cutShort, globs, limit, time } from "./jobs/filters.ts";
import { defineQuery } from "./runner.ts";

export const auditList = defineQuery({
  doc:
    "The latest logins, refusals, and changes to keys and credentials that pass every filter, oldest first.\n" +
    "user, action and subject take globs. Times are UTC unless they name a zone.",
  right: "history",
  params: {
    user: globs,
    action: globs,
    subject: globs,
    allowed: optional(flag),
    start_time: time,
    end_time: time,
    limit,
  },
  async run(
    { user: users, action: actions, subject: subjects, start_time: from, end_time: to, ...rest },
    context,
  ) {
    const request = { users, actions, subjects, from, to, ...rest };
    const { records, more, lag } = await context.host.ask(listAudit, request, HISTORY_WAIT_MS);
    warnOfLag(context, lag);
    if (more) context.warn(cutShort(records.length, "record"));
    return records
      .reverse()
      .map(({ at, user = null, action, subject = null, allowed, via, sudoUser, source, detail, count }) =>
        dict({
          at: isoTime(at),
          user,
          action,
          subject,
          allowed,
          via,
          sudo_user: sudoUser,
          source,
          detail,
          count: action === "flood" ? count : undefined,
        }),
      );
  },
});
