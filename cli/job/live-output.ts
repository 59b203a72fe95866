import { StringDecoder } from "node:string_decoder";
import { printableLine } from "../../libs/output/index.ts";
import type { Output } from "../../libs/protocol/index.ts";

/** A longer line is shown in pieces. */
export const MAX_LINE_LENGTH = 8192;
/** Output that would have to wait behind this many bytes is left out. */
export const MAX_WAITING_BYTES = 8 * 1024 * 1024;

interface LineSink {
  readonly backlog: number;
  show(line: string): void;
  warn(text: string): void;
}

interface OpenLine {
  readonly decoder: StringDecoder;
  text: string;
}

/** Turns chunks of one job's live output into whole lines, each after its minion's id. */
export class LiveOutput {
  readonly #sink: LineSink;
  readonly #open = new Map<string, Partial<Record<Output["stream"], OpenLine>>>();
  #job: { jid: string; expects(minion: string): boolean } | undefined;
  /** Output can overtake the log, which tells whose output counts. */
  #early: [string, Output][] = [];
  #earlyBytes = 0;
  #warned = false;

  constructor(sink: LineSink) {
    this.#sink = sink;
  }

  begin(jid: string, expects: (minion: string) => boolean): void {
    this.#job = { jid, expects };
    this.#earlyBytes = 0;
    for (const [minion, output] of this.#early.splice(0)) this.add(minion, output);
  }

  add(minion: string, output: Output): void {
    const job = this.#job;
    if (job && (output.jid !== job.jid || !job.expects(minion))) return;
    if (this.#sink.backlog + this.#earlyBytes > MAX_WAITING_BYTES) {
      if (!this.#warned)
        this.#sink.warn("Live output comes faster than it can be shown, so some is left out.");
      this.#warned = true;
      this.end(minion);
    } else if (job) this.#split(minion, output);
    else {
      this.#early.push([minion, output]);
      this.#earlyBytes += output.bytes.length + 100;
    }
  }

  /** Shows what the minion left without a newline. */
  end(minion: string): void {
    for (const line of Object.values(this.#open.get(minion) ?? {})) {
      const text = line.text + line.decoder.end();
      if (text !== "") this.#show(minion, text.replace(/\r$/, ""));
    }
    this.#open.delete(minion);
  }

  #split(minion: string, { stream, bytes }: Output): void {
    const streams = this.#open.get(minion) ?? {};
    const open = streams[stream] ?? { decoder: new StringDecoder("utf8"), text: "" };
    this.#open.set(minion, { ...streams, [stream]: open });
    // A lone carriage return redraws a progress bar; at the very end it may be half of a CRLF.
    const lines = (open.text + open.decoder.write(Buffer.from(bytes))).split(/\r\n|\n|\r(?!$)/);
    open.text = lines.pop() ?? "";
    for (const line of lines) this.#show(minion, this.#showLongPieces(minion, line));
    open.text = this.#showLongPieces(minion, open.text);
  }

  /** Gives the rest. */
  #showLongPieces(minion: string, line: string): string {
    let rest = line;
    while (rest.length > MAX_LINE_LENGTH) {
      const splitsPair = (rest.codePointAt(MAX_LINE_LENGTH - 1) ?? 0) > 0xffff;
      const length = MAX_LINE_LENGTH - Number(splitsPair);
      this.#show(minion, rest.slice(0, length));
      rest = rest.slice(length);
    }
    return rest;
  }

  #show(minion: string, line: string): void {
    this.#sink.show(printableLine(`${minion}: ${line}`));
  }
}
