import { type Principal, type Reacted, RIGHTS_OF_ROLE } from "../../../libs/protocol/index.ts";
import type { Renderer } from "../../../libs/reactor/messages.ts";
import type { Gate } from "../access/gate.ts";
import { insist } from "../insist.ts";
import type { Term } from "../term.ts";
import type { QueuedMessages } from "./queued-messages.ts";

/** What the parts of the reactor share. */
export interface Stage {
  readonly term: Term;
  readonly gate: Gate;
  readonly render: Renderer;
  readonly queued: QueuedMessages;
  /** After a restore from a backup, what is older may have been answered already. */
  readonly stopsBefore: number;
}

/** Reactions act for the master's configuration, whoever sent the event. */
export const REACTOR: Principal = { kind: "service", name: "/reactor", rights: RIGHTS_OF_ROLE.admin };

export const MAX_DETAIL_LENGTH = 1000;

export const RESTORED =
  "The master was restored from a backup, and may have answered this event since that was made.";

/** Fenced, so a master that has lost the lead decides and begins nothing. It outwaits a full disk too. */
export async function record(term: Term, fields: Omit<Reacted, "type">): Promise<void> {
  const write = () => term.writer.writeFenced({ type: "reacted", ...fields });
  await insist(term, term.signal, "Recording reactions", write, () => true);
}
