import * as v from "valibot";
import { callSchema } from "../events/job-events.ts";
import { jidField } from "../fields.ts";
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
