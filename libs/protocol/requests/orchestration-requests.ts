import * as v from "valibot";
import { callSchema } from "../events/job-events.ts";
import { countField } from "../fields.ts";
import { method } from "./method.ts";
import { ticketSchema } from "./operator-requests.ts";

/** Starts a call of `state.orchestrate` or its kin, as a job under the ticket's jid. */
export const startOrchestration = method(
  "operate",
  "orchestrate",
  v.object({ ticket: ticketSchema, call: callSchema }),
  v.object({ sequence: countField }),
);
