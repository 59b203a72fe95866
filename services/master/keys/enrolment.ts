import {
  enrolmentClaim,
  isSignedBy,
  type Message,
  replyBinding,
  type Seal,
} from "../../../libs/bus/index.ts";
import {
  decode,
  type Enrolment,
  encode,
  enrolmentSchema,
  subjects,
  validate,
} from "../../../libs/protocol/index.ts";
import { reportFailure, type Term } from "../term.ts";
import { joinFileRefusal } from "./join-files.ts";
import type { KeyRing } from "./key-ring.ts";
import type { Seals } from "./seals.ts";

/** Anyone with the join file can ask, so the work that asking causes is bounded. Those turned away ask again. */
const MAX_PER_SECOND = 2000;

export function serveEnrolment(term: Term, keyRing: KeyRing, seals: Seals): void {
  let second = 0;
  let count = 0;

  function authenticate(data: Uint8Array): { request: Enrolment; seal: Seal } | undefined {
    try {
      const request = validate(enrolmentSchema, decode(data));
      if (!isSignedBy(request.publicKey, enrolmentClaim(request), request.signature)) return undefined;
      return { request, seal: seals.with(request.minion, request.exchangeKey) };
    } catch {
      return undefined;
    }
  }

  async function answer(message: Message): Promise<void> {
    const now = Math.floor(term.now() / 1000);
    [second, count] = [now, now === second ? count + 1 : 1];
    const asker = count <= MAX_PER_SECOND ? authenticate(message.data) : undefined;
    if (!asker) return;
    const reply = await keyRing.enrol(asker.request, joinFileRefusal(term, message));
    seals.keep(asker.request.minion, asker.request.exchangeKey, asker.seal);
    // Other holders of the join file can read this reply, but can neither open nor forge it.
    message.respond(asker.seal.close(encode(reply), replyBinding(asker.request.nonce)));
  }

  term.connection.subscribe(subjects.enrol, {
    callback(error, message) {
      if (!error) answer(message).catch((failure: unknown) => reportFailure(term, "An enrolment", failure));
    },
  });
}
