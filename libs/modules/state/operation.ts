import {
  type ArgumentsOf,
  defineFunction,
  type ExecutionContext,
  type ExecutionFunction,
  either,
  flag,
  INVALID,
  integer,
  mapping,
  optional,
  type ParameterList,
  parameter,
  type Surplus,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, isDict, isTruthy, type Value } from "../../python/index.ts";
import type * as States from "../../states/index.ts";

type Engine = typeof States;

/** Loaded on use, so that the daemon never holds the renderer. */
export const loadEngine = (): Promise<Engine> => import("../../states/index.ts");

const PILLAR_FAILURE = 5;

const queue = optional(
  either(
    parameter("a number", (value) => (typeof value === "number" ? integer.convert(value) : INVALID)),
    flag,
  ),
);
export const sources = { pillar: optional(mapping), saltenv: optional(text), pillarenv: optional(text) };
export const showing = { test: optional(flag), queue, ...sources };
export const running = {
  ...showing,
  concurrent: withDefault(flag, false),
  mock: withDefault(flag, false),
  terse: withDefault(flag, false),
};

type Common = Partial<ArgumentsOf<typeof running>> & { topfn?: string };

interface Operation<P extends ParameterList> {
  readonly doc: string;
  readonly params: P;
  readonly varkwargs?: string;
  /** Whether it runs states, and so needs its turn. */
  readonly applies?: boolean;
  perform(
    engine: Engine,
    session: States.Session,
    named: ArgumentsOf<P>,
    surplus: Surplus,
  ): Promise<States.Answer>;
}

/** Makes a `state.*` function of an operation, once its name is known. */
export function define<P extends ParameterList>(operation: Operation<P>) {
  const { doc, params, varkwargs, applies = false } = operation;
  return (name: string): ExecutionFunction =>
    defineFunction({
      doc,
      params,
      varkwargs,
      mode: "isolated",
      needs: ["masterSettings"],
      outputter: applies ? "highstate" : undefined,
      async run(named, context, surplus) {
        const engine = await loadEngine();
        const common: Common = named;
        const turn = await engine.takeTurn(context, `state.${name}`, turnPolicy(applies, common, context));
        let answer: States.Answer;
        if ("conflicts" in turn) answer = engine.refusal(turn.conflicts);
        else {
          const perform = (session: States.Session) => operation.perform(engine, session, named, surplus);
          answer = await inSession(engine, context, common, perform).finally(turn.release);
        }
        context.setRetcode(answer.retcode);
        return common.terse && isDict(answer.value) ? withoutUneventful(answer.value) : answer.value;
      },
    });
}

/** How many runs this one will wait behind, or `undefined` when it need not take a turn. */
function turnPolicy(applies: boolean, named: Common, { opts }: ExecutionContext): number | undefined {
  if (named.concurrent || !(applies || named.queue)) return undefined;
  const wish = named.queue ?? opts.get("state_queue");
  // As in Salt, a number is how long the queue may get, this run included.
  if (typeof wish === "number") return Math.max(wish - 1, 0);
  return isTruthy(wish) ? Number.POSITIVE_INFINITY : 0;
}

async function inSession(
  engine: Engine,
  context: ExecutionContext,
  named: Common,
  perform: (session: States.Session) => Promise<States.Answer>,
): Promise<States.Answer> {
  try {
    return await perform(await engine.Session.open(context, { ...named, topFile: named.topfn }));
  } catch (error) {
    if (!(error instanceof engine.PillarError)) throw error;
    return {
      value: ["Pillar failed to render with the following messages:", error.message],
      retcode: PILLAR_FAILURE,
    };
  }
}

function withoutUneventful(results: Dict): Dict {
  const eventful = (result: Value) =>
    isDict(result) && (result.get("result") !== true || isTruthy(result.get("changes")));
  return new Map([...results].filter(([, result]) => eventful(result)));
}
