import { fstatSync } from "node:fs";
import { printable } from "../../libs/output/printable.ts";
import { EXIT } from "../exit.ts";

const ERASE_LINE = "\r\x1b[K";
/** With this much unwritten, the producer should wait. */
const BACKLOG_LIMIT = 1024 * 1024;

const CHATTINESS: Record<string, number> = { quiet: 0, critical: 0, error: 0, warn: 1, warning: 1, info: 2 };

/**
 * A command's standard output and error. It gathers a turn's lines into one write, keeps the two streams in order,
 * and holds a status line below them. Call `close` before exiting.
 */
export class Terminal {
  /** Whether a person is watching standard error. */
  readonly isInteractive = process.stderr.isTTY === true && process.env.TERM !== "dumb";
  /** What the operator must still learn if the output can't be written. */
  afterFailure = "";
  readonly #chattiness: number;
  #pending = "";
  #pendingFor: NodeJS.WriteStream = process.stdout;
  #flushing: NodeJS.Immediate | undefined;
  #status = "";
  #statusShown = false;

  constructor(logLevel = "warning") {
    this.#chattiness = CHATTINESS[logLevel] ?? 3;
    process.stdout.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") this.failToWrite("Standard output", error);
      this.#eraseStatus();
      process.exit(EXIT.closedPipe);
    });
    process.stderr.on("error", () => undefined);
  }

  /** Ends the command. */
  failToWrite(destination: string, error: Error): never {
    this.#eraseStatus();
    process.stderr.write(
      `${`${destination} can't be written: ${error.message}\n${this.afterFailure}`.trim()}\n`,
    );
    process.exit(EXIT.failed);
  }

  /** The text must be safe for a terminal already, as an outputter's is. */
  writeLine(text: string, stream: "stdout" | "stderr" = "stdout"): void {
    if (process[stream] !== this.#pendingFor) this.#write();
    this.#pendingFor = process[stream];
    this.#pending += `${text}\n`;
    this.#flushing ??= setImmediate(() => this.flush());
  }

  /** On standard error, whatever the log level. */
  tell(text: string): void {
    this.writeLine(printable(text), "stderr");
  }

  warn(text: string): void {
    if (this.#chattiness >= 1) this.tell(text);
  }

  info(text: string): void {
    if (this.#chattiness >= 2) this.tell(text);
  }

  debug(text: string): void {
    if (this.#chattiness >= 3) this.tell(text);
  }

  /** Whether standard output goes to another program. */
  get isPiped(): boolean {
    return fstatSync(1).isFIFO();
  }

  /** Characters that no reader has taken yet. */
  get backlog(): number {
    return this.#pending.length + process.stdout.writableLength + process.stderr.writableLength;
  }

  /** A promise only while the reader is far behind. */
  whenDrained(): Promise<void> | undefined {
    if (this.backlog < BACKLOG_LIMIT) return undefined;
    this.flush();
    return new Promise((resolve) => process.stdout.write("", () => resolve()));
  }

  setStatus(text: string): void {
    if (text === this.#status) return;
    this.#status = text;
    this.#eraseStatus();
    this.flush();
  }

  flush(): void {
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    this.#write();
    if (this.#status === "" || this.#statusShown) return;
    // A line that wraps could not be erased.
    process.stderr.write(this.#status.slice(0, (process.stderr.columns || 80) - 1));
    this.#statusShown = true;
  }

  close(): void {
    this.setStatus("");
    this.flush();
  }

  #write(): void {
    if (this.#pending === "") return;
    this.#eraseStatus();
    this.#pendingFor.write(this.#pending);
    this.#pending = "";
  }

  #eraseStatus(): void {
    if (this.#statusShown) process.stderr.write(ERASE_LINE);
    this.#statusShown = false;
  }
}
