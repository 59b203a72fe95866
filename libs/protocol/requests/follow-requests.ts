import * as v from "valibot";
import { bytesField, countField, jidField, timeField } from "../fields.ts";
import { method } from "./method.ts";

/** How a follower gets one job's entries from the master. */

/** The longest that the master keeps a follower waiting for news. */
export const FOLLOW_WAIT_MS = 10_000;
/** Twice the jobs that may be open, since a request that its follower gave up still waits its time. */
const MAX_FOLLOWS_PER_CALLER = 20_000;

export const cursorSchema = v.object({ sequence: countField, time: timeField });
const contentFields = { subject: v.string(), payload: bytesField };

/** The entries that changed a job after the cursor, in the log's order. It waits while there are none. */
export const followJob = {
  ...method(
    "read",
    "follow",
    v.object({ jid: jidField, after: v.optional(cursorSchema) }),
    v.variant("standing", [
      /** `trimmed`: the master has the job, but doesn't know where its first entries were. */
      v.object({ epoch: v.string(), standing: v.picklist(["unknown", "trimmed"]) }),
      v.object({
        epoch: v.string(),
        /** What holds after these entries. `behind`: there are more. */
        standing: v.picklist(["behind", "open", "closed"]),
        /** There was no cursor, or it names no entry of the job. */
        fromStart: v.boolean(),
        /** One without `content` must be read from the log. */
        entries: v.array(v.object({ ...cursorSchema.entries, content: v.optional(v.object(contentFields)) })),
        /** The log holds no more of the job up to here. */
        asOf: v.optional(cursorSchema),
      }),
    ]),
  ),
  maxInFlight: MAX_FOLLOWS_PER_CALLER,
};

/** An entry of a job, or a part of one, for a follower that may not read the log. */
export const readJobMessage = method(
  "read",
  "job-message",
  v.object({ jid: jidField, sequence: countField }),
  v.object({ message: v.optional(v.object({ ...cursorSchema.entries, ...contentFields })) }),
);

/** A waiting request dies with its term, and nothing says so. A new epoch does. */
export const readEpoch = method("read", "epoch", v.object({}), v.object({ epoch: v.string() }));
