import { createHmac } from "node:crypto";
import { sha256 } from "../../../libs/bus/index.ts";
import {
  authorshipOf,
  encode,
  type KeyedJob,
  type Principal,
  type Published,
  type publishJob,
  RequestError,
  type RequestOf,
} from "../../../libs/protocol/index.ts";
import { ownerOf } from "../state/keyed-jobs.ts";
import type { Term } from "../term.ts";

type Request = RequestOf<typeof publishJob>;

function ownerFor(caller: Principal): string {
  return ownerOf({ user: caller.name, via: authorshipOf(caller).author?.via });
}

/** Publications that could turn out to be one job have the same name, and must take turns. */
export function publicationName({ ticket, idempotencyKey }: Request, caller: Principal): string {
  return idempotencyKey === undefined ? ticket.jid : `${ownerFor(caller)} ${idempotencyKey}`;
}

/** The request's digest is keyed, so that a reader of the log can't try guesses at a secret argument. */
export function idempotencyOf({ authority }: Term, request: Request): Published["idempotency"] {
  const { ticket, idempotencyKey, ...asked } = request;
  if (idempotencyKey === undefined) return undefined;
  const digest = createHmac("sha256", authority.seeds.master).update("request").update(encode(asked));
  return { key: sha256(idempotencyKey).slice(0, 32), request: digest.digest("hex").slice(0, 16) };
}

/** The job that the caller has published under this key, if any. */
export function keyedJob(
  term: Term,
  caller: Principal,
  idempotency: Published["idempotency"],
): KeyedJob | undefined {
  const earlier = idempotency && term.state.keyedJobs.find(ownerFor(caller), idempotency.key);
  if (!earlier || earlier.request === idempotency?.request) return earlier;
  throw new RequestError(
    "refused",
    `That idempotency key names job ${earlier.jid}, which was asked for differently, so nothing was published. Use a new key.`,
  );
}
