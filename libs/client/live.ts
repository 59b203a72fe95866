import { readWhole } from "../bus/index.ts";
import { pause } from "../platform/index.ts";
import {
  decode,
  everySubjectOf,
  type LogEvent,
  nameIn,
  type Output,
  outputSchema,
  subjects,
  validate,
} from "../protocol/index.ts";
import type { Session } from "./session.ts";

/** Plain subscriptions: they see what passes while they are connected, and nothing from before. */

type Listener = (subject: string, payload: Uint8Array) => void;

/** Resolves once it is subscribed. It subscribes again after each loss of the connection, until the signal fires. */
async function listen(
  session: Session,
  subject: string,
  signal: AbortSignal,
  listener: Listener,
): Promise<void> {
  const connection = await session.connection();
  if (signal.aborted) return;
  const subscription = connection.subscribe(subject, {
    callback: (error, message) => (error ? undefined : listener(message.subject, message.data)),
  });
  const unsubscribe = (): void => (connection.isClosed() ? undefined : subscription.unsubscribe());
  signal.addEventListener("abort", unsubscribe);
  void connection.closed().then(async () => {
    signal.removeEventListener("abort", unsubscribe);
    while (!signal.aborted && !session.isClosed) {
      try {
        return await listen(session, subject, signal, listener);
      } catch {
        await pause(session.clock, 250, signal);
      }
    }
  });
  await connection.flush();
}

export function listenToOutput(
  session: Session,
  signal: AbortSignal,
  onOutput: (minion: string, output: Output) => void,
): Promise<void> {
  return listen(session, everySubjectOf("output"), signal, (subject, payload) => {
    let output: Output;
    try {
      output = validate(outputSchema, decode(payload));
    } catch {
      return;
    }
    onOutput(nameIn(subject), output);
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
): Promise<void> {
  let inOrder = Promise.resolve();
  return listen(session, subjects.log, signal, (subject, payload) => {
    inOrder = inOrder.then(async () => {
      const { name, event } = await session
        .connection()
        .then((connection) => readWhole(connection, { subject, payload, sequence: 0, time: 0 }))
        .catch((error: Error) => ({
          name: "",
          event: { type: "unreadable", problem: error.message } as const,
        }));
      if (event.type !== "ignored" && !signal.aborted) onEvent({ subject, name, event });
    });
  });
}
