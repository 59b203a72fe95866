import { type Child, describeExit, onCall, onNotification, startChild } from "../../child/index.ts";
import type { Value } from "../../python/index.ts";
import type { PillarMinion } from "../types.ts";
import {
  type Answer,
  answered,
  compileBatch,
  emptyAnswer,
  progress,
  type Question,
  type RunnerRequest,
  ready,
  runRunner,
} from "./messages.ts";
import type { Revision } from "./revision.ts";
import { grainsPacker } from "./shared-grains.ts";

export interface Task {
  readonly serial: number;
  readonly revision: Revision;
  readonly question: Question;
  readonly minion: PillarMinion;
  readonly pillarenv: string | undefined;
  /** A worker has died over it once. */
  isRetry: boolean;
  /** The same for tasks that are awaited together, and so may be answered together. */
  company: object | undefined;
  settle(answer: Answer): void;
}

/** What workers need of the master. */
export interface WorkerHost {
  runRunner(request: RunnerRequest): Promise<Value>;
  logsDebug(): boolean;
}

interface WorkerOwner extends WorkerHost {
  /** The worker became idle, stalled or gone, and gives back the tasks that it won't do. */
  onChange(unfinished: Task[]): void;
  onStartFailure(reason: string): void;
}

const HEAP_LIMIT_MIB = 512;
/** Nearly all that a compile makes is garbage at once, which one thread collects for less than several. */
const V8_FLAGS = [`--max-old-space-size=${HEAP_LIMIT_MIB}`, "--single-threaded-gc"];
/** After this long on one minion, the rest of a batch goes to another worker. */
const STALL_MS = 500;
/** The backstop behind the renderer's own limits. */
const HANG_MS = 15_000;
const START_MS = 60_000;
const SPARE_IDLE_MS = 60_000;
const KEPT_STDERR_CHARACTERS = 500;

/** One child process, working on one batch at a time. */
export class WorkerProcess {
  state: "starting" | "idle" | "busy" | "stalled" | "gone" = "starting";
  readonly exited: Promise<void>;
  readonly #child: Child;
  readonly #owner: WorkerOwner;
  readonly #isSpare: boolean;
  #tasks: Task[] = [];
  #batch: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #file: string | undefined;
  #stderr = "";
  #isHung = false;
  #isDismissed = false;

  /** A spare ends when it has been idle for a while. */
  constructor(argv: readonly string[], owner: WorkerOwner, isSpare: boolean) {
    this.#owner = owner;
    this.#isSpare = isSpare;
    this.#child = startChild(process.execPath, [...V8_FLAGS, ...argv], {
      stderr: "pipe",
      handlers: [
        onCall(runRunner, owner.runRunner),
        onNotification(ready, () => this.#onIdle()),
        onNotification(progress, (file) => this.#onProgress(file)),
        onNotification(answered, (answers) => this.#onAnswers(answers)),
      ],
    });
    this.#child.process.stderr?.on("data", (chunk) => {
      // Once it compiles, what it prints may hold pillar.
      if (this.state === "starting") this.#stderr = (this.#stderr + chunk).slice(0, KEPT_STDERR_CHARACTERS);
    });
    this.exited = this.#child.exited.then((exit) => this.#onExit(describeExit(exit)));
    this.#after(START_MS, () => this.#kill());
  }

  /** The tasks are of one revision. */
  run(revision: Revision, tasks: Task[]): void {
    this.#tasks = tasks;
    this.state = "busy";
    this.#batch = new AbortController();
    const commonGrains = tasks[0]?.minion.grains ?? new Map();
    const pack = grainsPacker(commonGrains);
    const batch = {
      revision: revision.name,
      config: revision.config,
      siteModules: revision.siteModules,
      restrictions: revision.runaways.restrictions(),
      commonGrains,
      logsDebug: this.#owner.logsDebug(),
      orders: tasks.map(({ serial, question, minion, pillarenv, isRetry, company }, at) => ({
        serial,
        question,
        id: minion.id,
        grains: pack(minion.grains),
        pillarenv,
        announces: isRetry,
        mayWait: company !== undefined && company === tasks[at + 1]?.company,
      })),
    };
    this.#child.channel.call(compileBatch, batch, this.#batch.signal).then(
      () => this.#onIdle(),
      // A worker that throws is treated as one that died, which `#onExit` deals with.
      () => this.#kill(),
    );
    this.#watch();
  }

  /** Ends the process, which is then no failure. */
  dismiss(): void {
    this.#isDismissed = true;
    this.#kill();
  }

  #kill(): void {
    this.#child.process.kill("SIGKILL");
  }

  #onIdle(): void {
    this.state = "idle";
    clearTimeout(this.#timer);
    if (this.#isSpare) this.#after(SPARE_IDLE_MS, () => this.#kill());
    this.#owner.onChange(this.#tasks.splice(0));
  }

  #onProgress(file: string | undefined): void {
    this.#file = file ?? this.#file;
    this.#watch();
  }

  #onAnswers(answers: readonly { serial: number; answer: Answer }[]): void {
    for (const { serial, answer } of answers) {
      if (serial !== this.#tasks[0]?.serial) continue;
      this.#file = undefined;
      this.#tasks.shift()?.settle(answer);
    }
    this.#watch();
  }

  #watch(): void {
    if (this.state === "stalled") {
      this.#after(HANG_MS, () => {
        this.#isHung = true;
        this.#kill();
      });
      return;
    }
    this.#after(STALL_MS, () => {
      this.state = "stalled";
      this.#separateTasks();
      this.#batch?.abort("The rest of the batch goes to another worker.");
      this.#watch();
      this.#owner.onChange(this.#tasks.splice(1));
    });
  }

  #onExit(how: string): void {
    const wasStarting = this.state === "starting";
    this.state = "gone";
    clearTimeout(this.#timer);
    if (wasStarting && !this.#isDismissed) this.#owner.onStartFailure(`${how}. ${this.#stderr}`.trim());
    this.#separateTasks();
    const [inHand] = this.#tasks;
    if (inHand?.isRetry) this.#tasks.shift()?.settle(this.#deathAnswer(how));
    else if (inHand) inHand.isRetry = true;
    this.#owner.onChange(this.#tasks.splice(0));
  }

  /** With answers held back, any task may be the cause. From now on each is answered at once, which will show it. */
  #separateTasks(): void {
    for (const task of this.#tasks) task.company = undefined;
  }

  #deathAnswer(how: string): Answer {
    const file = this.#file ?? "top.sls";
    const reason = this.#isHung
      ? `rendering made no progress within the time limit of ${HANG_MS / 1000} s`
      : `the compiler died over it twice (${how}), most likely at its memory limit of ${HEAP_LIMIT_MIB} MiB`;
    return emptyAnswer({ file, message: `${file}: ${reason}`, runaway: reason, isTransient: true });
  }

  #after(delayMs: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delayMs);
  }
}
