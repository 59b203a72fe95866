import { isForbidden, readWhole } from "../bus/index.ts";
import { pause } from "../platform/index.ts";
import {
  decodeOutput,
  everySubjectOf,
  isMasked,
  type LogEvent,
  nameIn,
  type Output,
  RequestError,
  subjects,
} from "../protocol/index.ts";
import { RevokedError } from "./line.ts";
import type { Session } from "./session.ts";

/** Plain subscriptions: they see what passes while they are connected, and nothing from before. */

type Listener = (subject: string, payload: Uint8Array) => void;

/** Hears why listening has ended for good. Without one, the error is an unhandled rejection. */
export type OnDeaf = (error: RequestError) => void;

/**
 * Resolves once it is subscribed. It subscribes again after each loss of the connection, until the signal fires or
 * the credential is refused.
 */
async function listen(
  session: Session,
  subject: string,
  signal: AbortSignal,
  onDeaf: OnDeaf | undefined,
  listener: Listener,
): Promise<void> {
  let refusal: RequestError | undefined;
  const subscribe = async (): Promise<{ ended: Promise<unknown> }> => {
    const connection = await session.connection();
    const done = new AbortController();
    const ended = new Promise((resolve) => done.signal.addEventListener("abort", resolve));
    const subscription = connection.subscribe(subject, {
      callback(error, message) {
        if (!error) return signal.aborted ? undefined : listener(message.subject, message.data);
        if (isForbidden(error)) refusal = mayNotListen(session.line.user, subject);
        done.abort();
      },
    });
    void ended.then(() => connection.isClosed() || subscription.unsubscribe());
    signal.addEventListener("abort", () => done.abort(), { signal: done.signal });
    if (signal.aborted) done.abort();
    void connection.closed().then(() => done.abort());
    await connection.flush();
    return { ended };
  };
  const keepListening = async ({ ended }: { ended: Promise<unknown> }): Promise<void> => {
    for (await ended; !signal.aborted && !session.isClosed; ) {
      if (refusal) throw refusal;
      try {
        await (await subscribe()).ended;
      } catch (error) {
        if (error instanceof RevokedError) refusal = error;
        await pause(session.clock, 250, signal);
      }
    }
  };
  void keepListening(await subscribe()).catch(onDeaf);
}

function mayNotListen(user: string, subject: string): RequestError {
  return new RequestError(
    "refused",
    `The credential of "${user}" may not listen to ${subject}. Ask an admin for an operator's.`,
  );
}

export function listenToOutput(
  session: Session,
  signal: AbortSignal,
  onOutput: (minion: string, output: Output) => void,
  onDeaf?: OnDeaf,
): Promise<void> {
  const waiting = session.waitingOutput;
  return listen(session, everySubjectOf("output"), signal, onDeaf, (subject, payload) => {
    const output = decodeOutput(payload);
    if (!output) return;
    const minion = nameIn(subject);
    const earlier = waiting.get(minion);
    if (!earlier && !isMasked(output)) return onOutput(minion, output);
    const opening = session.revealer().then((revealer) => revealer.output(output));
    const told = Promise.all([opening, earlier]).then(([opened]) => {
      if (waiting.get(minion) === told) waiting.delete(minion);
      if (!signal.aborted) onOutput(minion, opened);
    });
    waiting.set(minion, told);
  });
}

export interface LiveEvent {
  readonly subject: string;
  /** The minion or operator that the subject names, or empty. */
  readonly name: string;
  readonly event: LogEvent;
}

export function listenToEvents(
  session: Session,
  signal: AbortSignal,
  onEvent: (event: LiveEvent) => void,
  onDeaf?: OnDeaf,
): Promise<void> {
  let inOrder = Promise.resolve();
  return listen(session, subjects.log, signal, onDeaf, (subject, payload) => {
    inOrder = inOrder.then(async () => {
      const { name, event } = await session
        .connection()
        .then((connection) => readWhole(connection, { subject, payload, sequence: 0, time: 0 }))
        .catch((error: Error) => ({
          name: "",
          event: { type: "unreadable", problem: error.message } as const,
        }));
      const shown =
        isMasked(event) && session.mayReveal ? await (await session.revealer()).event(event) : event;
      if (event.type !== "ignored" && !signal.aborted) onEvent({ subject, name, event: shown });
    });
  });
}
