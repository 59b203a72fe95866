import type { StoredMessage } from "../../../libs/bus/index.ts";
import { type DecodedEvent, subjectOf } from "../../../libs/protocol/index.ts";
import { AlikeGrains } from "./alike-grains.ts";

/**
 * The last key and grains of each minion, as they were decoded. It outlasts a term, since decoding them is most of
 * the cost of reading the log again. A message is known by its place and its time, as a cursor is.
 */
export class DecodedFacts {
  readonly #bySubject = new Map<string, { sequence: number; time: number; decoded: DecodedEvent }>();
  readonly #alike = new AlikeGrains();

  get({ subject, sequence, time }: StoredMessage): DecodedEvent | undefined {
    const known = this.#bySubject.get(subject);
    return known?.sequence === sequence && known.time === time ? known.decoded : undefined;
  }

  set({ subject, sequence, time }: StoredMessage, decoded: DecodedEvent): void {
    const { event, name } = decoded;
    if (event.type !== "key" && event.type !== "grains") return;
    const known = this.#bySubject.get(subject);
    if (known && (known.decoded === decoded || known.time > time)) return;
    if (event.type === "grains") this.#alike.share(event.grains);
    this.#bySubject.set(subject, { sequence, time, decoded });
    if (event.type === "key" && event.state !== "accepted") this.#bySubject.delete(subjectOf("grains", name));
  }
}
