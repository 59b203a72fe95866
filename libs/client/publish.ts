import { NoServiceError } from "../bus/index.ts";
import { type Clock, pause, systemClock } from "../platform/index.ts";
import {
  publishJob,
  type ReplyOf,
  RequestError,
  type Requester,
  type RequestOf,
  type Ticket,
  takeTicket,
} from "../protocol/index.ts";
import { type Dict, fromPlain } from "../python/index.ts";

type WireRequest = Omit<RequestOf<typeof publishJob>, "ticket">;

/** Arguments are ordinary JavaScript data, or Brine's own values. */
export interface CallRequest {
  readonly fun: string;
  readonly args?: readonly unknown[];
  readonly kwargs?: Readonly<Record<string, unknown>> | ReadonlyMap<unknown, unknown>;
}

export interface JobRequest
  extends Omit<WireRequest, "target" | "calls" | "timeoutSeconds" | "prefersMasterTimeout"> {
  /** Text alone is a glob on ids. */
  readonly target: WireRequest["target"] | string;
  /** Several make a compound command. */
  readonly calls: readonly CallRequest[];
  /** How long a minion has to start the job; by default, the master's `timeout`. */
  readonly timeoutSeconds?: number;
}

/** A master that has yet to be upgraded needs a number, and passes over the flag. */
const DEFAULT_TIMEOUT = { timeoutSeconds: 5, prefersMasterTimeout: true };

export function onTheWire({ target, calls, ...options }: JobRequest): WireRequest {
  return {
    ...options,
    ...(options.timeoutSeconds === undefined && DEFAULT_TIMEOUT),
    target: typeof target === "string" ? { type: "glob", expr: target } : target,
    calls: calls.map(({ fun, args = [], kwargs = {} }) => ({
      fun,
      args: args.map((each) => fromPlain(each)),
      kwargs: fromPlain(kwargs) as Dict,
    })),
  };
}

export interface Publication {
  /** Absent when the target selected no accepted minion, so that nothing was published. */
  readonly job: { readonly jid: string; readonly sequence: number } | undefined;
  /** Minions left off the roster because the target needs facts that they lack. */
  readonly undecided: ReplyOf<typeof publishJob>["undecided"];
  /** The idempotency key named this job already, so nothing new was published. */
  readonly isRepeat?: true;
}

/** The bus or the master went away after the job was, or may have been, published. */
export class JobInterruptedError extends RequestError {
  override name = "JobInterruptedError";
  readonly jid: string;

  constructor(jid: string, standing: string, cause: Error) {
    super(
      "unavailable",
      `${cause.message} Job ${jid} ${standing}. Look it up with: brine-run jobs.lookup_jid ${jid}`,
      { cause },
    );
    this.jid = jid;
  }
}

const RETRY_FOR_MS = 25_000;
const FIRST_WAIT_MS = 3000;
const LAST_WAIT_MS = 60_000;

/** A request dies with its master, and nothing says so. So waits start short, and the last suits a slow master. */
function patienceAfter(elapsedMs: number): number {
  const waitMs = FIRST_WAIT_MS + elapsedMs;
  return elapsedMs + waitMs < RETRY_FOR_MS ? waitMs : LAST_WAIT_MS;
}

export async function publish(
  requester: Requester,
  job: JobRequest,
  onJid?: (jid: string) => void,
): Promise<Publication> {
  const request = onTheWire(job);
  const { jid, reply } = await underTicket(
    requester,
    (ticket, timeoutMs) => {
      if (request.idempotencyKey !== undefined && !ticket.takesKeys)
        throw new RequestError(
          "refused",
          "The master is too old for idempotency keys, so nothing was published. Upgrade it.",
        );
      return requester.ask(publishJob, { ...request, ticket }, timeoutMs);
    },
    onJid,
  );
  const { sequence, undecided, earlierJid } = reply;
  if (earlierJid !== undefined && sequence !== undefined)
    return { job: { jid: earlierJid, sequence }, undecided, isRepeat: true };
  return { job: sequence === undefined ? undefined : { jid, sequence }, undecided };
}

/** However often it must `send`, the job gets one jid and one run. `onJid` hears the jid before anything can run. */
export async function underTicket<Reply>(
  requester: Requester & { readonly clock?: Clock },
  send: (ticket: Ticket, timeoutMs: number) => Promise<Reply>,
  onJid?: (jid: string) => void,
): Promise<{ jid: string; reply: Reply }> {
  const { clock = systemClock } = requester;
  const ticket = await requester.ask(takeTicket, {}, 10_000);
  onJid?.(ticket.jid);
  const began = clock.monotonic();
  const giveUpAt = began + RETRY_FOR_MS;
  let cause: RequestError | undefined;
  do {
    try {
      return { jid: ticket.jid, reply: await send(ticket, patienceAfter(clock.monotonic() - began)) };
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      // A refusal is the last word only if no earlier attempt can have got through.
      if (error.code !== "unavailable" && cause === undefined) throw error;
      // Nor may it be told as the cause, since it says that nothing was published.
      if (error.code !== "unavailable") break;
      if (cause === undefined || !(error instanceof NoServiceError)) cause = error;
      await pause(clock, 250);
    }
  } while (clock.monotonic() < giveUpAt);
  throw new JobInterruptedError(ticket.jid, "may or may not have been published", cause as RequestError);
}
