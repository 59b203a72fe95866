import * as v from "valibot";
import { callSchema } from "../events/job-events.ts";
import { dictField, jidField, namesField } from "../fields.ts";
import { cursorSchema } from "./follow-requests.ts";
import { foundJobSchema } from "./history-requests.ts";
import { method } from "./method.ts";
import { publishRequest } from "./operator-requests.ts";

/** What Salt's HTTP API needs of the master, beyond what the commands do. */

const nothing = v.object({});

/** Refuses what publishing the job, or running the runner, would refuse at its start. It does nothing. */
export const checkCall = method(
  "operate",
  "check",
  v.object({ job: v.optional(v.omit(publishRequest, ["ticket"])), runner: v.optional(callSchema) }),
  nothing,
);

/** Has the master run a runner with nobody waiting, and log its start and its result. */
export const startRunner = method("operate", "start-runner", callSchema, v.object({ jid: jidField }));

/** Such a run, told as the history tells a job, for as long as the log holds it. */
export const lookUpRunnerRun = method(
  "read",
  "runner-run",
  v.object({ jid: jidField }),
  v.object({ job: v.optional(foundJobSchema) }),
);

const eventSchema = v.object({ tag: v.string(), data: dictField });

/** Logs a `tagged` event in the caller's name. */
export const sendEvent = method("operate", "send-event", eventSchema, nothing);

/** Logs a hook in nobody's name, if the master's own config has `webhook_disable_auth`. */
export const sendOpenHook = method("login", "open-hook", eventSchema, nothing);

/** The longest that the master keeps a poll of the feed waiting for news. */
export const FEED_WAIT_MS = 5000;
/** A waiting request dies with its master, and nothing says so. So a poll is given up after this long. */
export const FEED_POLL_MS = FEED_WAIT_MS + 7000;

/**
 * The events after the cursor that the caller may see, under Salt's tags. It waits while there are none.
 * Without a cursor, it gives the present one at once.
 */
export const readFeed = {
  ...method(
    "read",
    "feed",
    v.object({ after: v.optional(cursorSchema) }),
    v.object({
      cursor: cursorSchema,
      events: v.array(v.object({ cursor: cursorSchema, ...eventSchema.entries })),
      /** The ids of the caller's tokens that were revoked in this stretch. */
      revoked: namesField,
      /** Events may be missing: the log has lost the cursor's place, or a return's job can't be looked up. */
      hasGap: v.boolean(),
    }),
  ),
  maxInFlight: 1024,
};
