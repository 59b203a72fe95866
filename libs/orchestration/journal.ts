import { createHash } from "node:crypto";
import * as v from "valibot";
import type { StateContext } from "../execution/index.ts";
import { decode, dictField, encode, validate } from "../protocol/index.ts";
import { type Dict, dict, isDict } from "../python/index.ts";
import {
  type Chunk,
  hasChanges,
  invoke,
  type Outcome,
  type Overseer,
  type Purpose,
  type StateCall,
  tagOf,
} from "../states/index.ts";
import { confinementOf } from "./confinement.ts";
import type { Conductor, Order, Step } from "./messages.ts";
import { asStep } from "./steps/context.ts";

/** A master holds each result until the run ends, and the job's return holds them all. */
const MAX_STEP_BYTES = 4 * 1024 ** 2;
const MAX_RUN_BYTES = 32 * 1024 ** 2;
const MAX_COMMENT_CHARACTERS = 16_384;

const keptSchema = v.object({
  result: v.nullable(v.boolean()),
  comment: v.string(),
  changes: v.optional(dictField),
  warnings: v.optional(v.array(v.string())),
  skippedBy: v.optional(v.picklist(["requisite", "guard"])),
  jid: v.optional(v.string()),
  endsRun: v.optional(v.boolean()),
  startedAt: v.number(),
  durationMs: v.number(),
});

/** A state's name may hold a secret, and the key is in the log. */
function stepOf(chunk: Chunk, purpose: Purpose): Step {
  const { id, module, fun, origin } = chunk;
  const digest = createHash("sha256").update(tagOf(chunk)).digest("hex").slice(0, 16);
  const shown = { run: id, trial: `${id} (trial)`, listen: `listener_${id}` }[purpose];
  return { key: `${purpose}-${digest}`, name: { id: shown, fun: `${module}.${fun}`, sls: origin.sls } };
}

/** Has the master record each state's beginning and its end, and replays those that have ended. */
export class Journal implements Overseer {
  /** What the run that this one resumes returned. */
  resumed: Dict = new Map();
  readonly #order: Order;
  readonly #conductor: Conductor;
  #bytes = 0;

  constructor(order: Order, conductor: Conductor) {
    this.#order = order;
    this.#conductor = conductor;
  }

  async evaluate(chunk: Chunk, purpose: Purpose, evaluate: () => Promise<Outcome>): Promise<Outcome> {
    const step = stepOf(chunk, purpose);
    let kept = this.#order.ended.get(step.key);
    if (kept === undefined) {
      const [startedAt, startMs] = [Date.now(), performance.now()];
      const outcome = this.#bounded(this.#earlierSuccess(chunk, purpose) ?? (await evaluate()));
      kept = encode({ ...outcome, startedAt, durationMs: performance.now() - startMs });
      const comment = outcome.comment.slice(0, MAX_COMMENT_CHARACTERS);
      await this.#conductor.end(
        step,
        { result: outcome.result, changed: hasChanges(outcome), comment },
        kept,
      );
    } else this.#bytes += kept.length;
    const { startedAt, durationMs, ...outcome } = validate(keptSchema, decode(kept));
    return { ...outcome, timing: { startedAt: new Date(startedAt), durationMs } };
  }

  /** A handler of failures is judged anew, since the step that it handles runs again. */
  #earlierSuccess(chunk: Chunk, purpose: Purpose): Outcome | undefined {
    const earlier = this.resumed.get(purpose === "listen" ? listenerTag(chunk) : tagOf(chunk));
    const handlesFailure = [...chunk.requisites.keys()].some((kind) => kind.startsWith("onfail"));
    if (!isDict(earlier) || earlier.get("result") !== true) return undefined;
    if (handlesFailure || earlier.get("__state_ran__") === false) return undefined;
    const [changes, jid] = [earlier.get("changes"), earlier.get("__jid__")];
    return {
      result: true,
      comment: "It succeeded in the run that this one resumes, and was not run again.",
      changes: isDict(changes) ? changes : undefined,
      jid: typeof jid === "string" ? jid : undefined,
    };
  }

  #bounded(outcome: Outcome): Outcome {
    const bytes = encode(outcome.changes ?? null).length;
    if (bytes <= MAX_STEP_BYTES && this.#bytes + bytes <= MAX_RUN_BYTES) {
      this.#bytes += bytes;
      return outcome;
    }
    const where = outcome.jid === undefined ? "" : ` See brine-run jobs.lookup_jid ${outcome.jid}.`;
    const note = `The changes take ${bytes} bytes, which is more than an orchestration keeps.${where}`;
    return hasChanges(outcome) ? { ...outcome, changes: dict({ omitted: note }) } : outcome;
  }

  async invoke(
    call: StateCall,
    purpose: Purpose,
    context: StateContext,
    pending: readonly Chunk[],
  ): Promise<Outcome> {
    const refusal = this.#order.isConfined ? confinementOf(call) : undefined;
    if (refusal !== undefined) return { result: false, comment: refusal };
    const step = stepOf(call.chunk, purpose);
    const beginning = await this.#conductor.begin(step, call.chunk.module !== "salt" && !context.test);
    if ("reason" in beginning)
      return { result: false, comment: beginning.reason, endsRun: beginning.standing === "stopped" };
    // Its guards let it act, and what it has done since may make them say otherwise.
    const guards = beginning.standing === "acting" && { onlyif: [], unless: [], creates: undefined };
    const stepContext = asStep(context, step, this.#conductor);
    const outcome = await invoke(
      { ...call, globals: { ...call.globals, ...guards } },
      purpose,
      stepContext,
      pending,
    );
    return { ...outcome, jid: stepContext.step.jid };
  }
}

function listenerTag(chunk: Chunk): string {
  return tagOf({ ...chunk, id: `listener_${chunk.id}`, fun: "mod_watch" });
}
