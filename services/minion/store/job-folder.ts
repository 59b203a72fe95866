import {
  appendFileSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmdirSync,
  rmSync,
  statSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import * as v from "valibot";
import { FrameReader, frameOf } from "../../../libs/child/frames.ts";
import { currentBootId, processStartTime } from "../../../libs/host/system/index.ts";
import { systemClock, systemDisk } from "../../../libs/platform/index.ts";
import {
  callSchema,
  countField,
  decode,
  encode,
  jidField,
  targetSchema,
  valueField,
} from "../../../libs/protocol/index.ts";
import type { Dict, Value } from "../../../libs/python/index.ts";
import { type CallResult, callResultSchema } from "../runtime/call-result.ts";

const orderSchema = v.object({
  jid: jidField,
  calls: v.pipe(v.array(callSchema), v.readonly()),
  user: v.string(),
  target: targetSchema,
  jobTimeoutSeconds: v.optional(v.number()),
  schedule: v.optional(v.string()),
});

const keeperSchema = v.object({ type: v.picklist(["shell", "process"]), pid: countField, birth: v.string() });
const rebootSchema = v.object({ type: v.literal("reboot"), result: callResultSchema, backBy: v.number() });

/** `startedAt` is on the wall clock. `startedAfterBoot` and `backBy` count from the boot that `bootId` names. */
const recordSchema = v.object({
  order: orderSchema,
  bootId: v.string(),
  startedAt: v.number(),
  startedAfterBoot: v.number(),
  holder: v.variant("type", [keeperSchema, rebootSchema]),
});

export type JobRecord = v.InferOutput<typeof recordSchema>;
export type Keeper = v.InferOutput<typeof keeperSchema>;

const finishedStateSchema = v.tuple([v.string(), valueField]);

/**
 * All that a later daemon needs to adopt one job. The minion's next release reads it too. A write that fails, as on
 * a full disk, costs only the adoption, so none throws.
 */
export class JobFolder {
  readonly path: string;
  #hasLostAState = false;
  /** Only the job's own process adds states, and it holds their file open to its end. */
  #statesFile: number | undefined;

  constructor(path: string) {
    this.path = path;
  }

  file(name: string): string {
    return `${this.path}/${name}`;
  }

  make(): boolean {
    return succeeds(() => mkdirSync(this.path, { recursive: true, mode: 0o700 }));
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  remove(): void {
    // It holds no folder, and Node's recursive removal takes twice the calls.
    succeeds(() => {
      for (const name of readdirSync(this.path)) unlinkSync(this.file(name));
      rmdirSync(this.path);
    }) || succeeds(() => rmSync(this.path, { recursive: true, force: true }));
  }

  append(name: string, bytes: Uint8Array): boolean {
    return succeeds(() => appendFileSync(this.file(name), bytes, { mode: 0o600 }));
  }

  read(name: string): Buffer | undefined {
    return systemDisk.read(this.file(name));
  }

  /** Names the process in this very folder, so that neither a reused pid nor a copy of the folder matches. */
  birthOf(pid: number): string | undefined {
    const startTime = processStartTime(pid);
    const folder = statSync(this.path, { throwIfNoEntry: false });
    return startTime && `${currentBootId()} ${startTime} ${folder?.ino}`;
  }

  isAlive({ pid, birth }: Keeper): boolean {
    return this.birthOf(pid) === birth;
  }

  writeRecord(order: JobRecord["order"], elapsedMs: number, holder: JobRecord["holder"]): boolean {
    return this.#write("job", {
      order,
      bootId: currentBootId(),
      startedAt: systemClock.wall() - elapsedMs,
      startedAfterBoot: systemClock.sinceBoot() - elapsedMs,
      holder,
    });
  }

  readRecord(): JobRecord | undefined {
    return this.#read("job", recordSchema);
  }

  /** Has the record outlast a power loss. */
  async syncRecord(): Promise<void> {
    const paths = [this.file("job"), this.path, dirname(this.path), dirname(dirname(this.path))];
    await Promise.allSettled(paths.map((path) => systemDisk.sync(path)));
  }

  /** Why the job was told to end. */
  writeCause(cause: string): void {
    this.#write("cause", cause);
  }

  readCause(): string | undefined {
    return this.#read("cause", v.string());
  }

  writeResult(result: CallResult): boolean {
    return this.#write("result", result, true);
  }

  readResult(): CallResult | undefined {
    return this.#read("result", callResultSchema);
  }

  addFinishedState(key: string, result: Value): void {
    // Nothing can be read behind a frame that was cut short.
    this.#hasLostAState ||= !succeeds(() => {
      this.#statesFile ??= openSync(this.file("states"), "a", 0o600);
      const frame = frameOf([key, result]);
      if (writeSync(this.#statesFile, frame) < frame.length) throw new Error("The disk is full.");
    });
  }

  readFinishedStates(): Dict {
    const states: Dict = new Map();
    succeeds(() => {
      for (const frame of new FrameReader().read(this.read("states") ?? Buffer.alloc(0)))
        states.set(...v.parse(finishedStateSchema, decode(frame)));
    });
    return states;
  }

  #write(name: string, content: unknown, flush = false): boolean {
    return succeeds(() => systemDisk.replace(this.file(name), encode(content), { flush }));
  }

  /** A file that a power loss tore counts as absent. */
  #read<T>(name: string, schema: v.GenericSchema<unknown, T>): T | undefined {
    try {
      const bytes = this.read(name);
      return bytes && v.parse(schema, decode(bytes));
    } catch {
      return undefined;
    }
  }
}

function succeeds(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
