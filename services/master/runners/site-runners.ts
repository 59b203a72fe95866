import {
  ExecutionError,
  InvalidArgumentsError,
  UnknownFunctionError,
} from "../../../libs/execution/index.ts";
import {
  authorize,
  type Call,
  MASTER_NAME,
  type Principal,
  RequestError,
} from "../../../libs/protocol/index.ts";
import { dict, type Value } from "../../../libs/python/index.ts";
import { createContext, serverHost } from "../../../libs/site/index.ts";
import type { Term } from "../term.ts";

type Run = (call: Call, principal: Principal) => Promise<{ value: Value }>;

/** No job stands behind a runner, so nobody could kill one that hangs. */
const RUNNER_LIMIT_SECONDS = 600;

/** With these rights no target can ask for pillar, which would wait for itself. */
const PILLAR: Principal = { kind: "service", name: MASTER_NAME, rights: ["read", "history"] };
const FOR_PILLAR =
  `mine.get cache.grains cache.mine manage.up manage.down manage.status manage.present manage.versions
  fileserver.envs fileserver.file_list fileserver.dir_list`.split(/\s+/);

export const NO_PILLAR_TARGETS = "a pillar can't choose minions by their pillar. Target them by id or grain";

/** Runs one of the site's Python runners in an interpreter of its own. Those that it calls have its caller's rights. */
export function runSiteRunner(term: Term, { fun, args, kwargs }: Call, principal: Principal, run: Run) {
  return withSiteRunner(term, fun, principal, run, async (context) => {
    const value = await context.site.runRunner(fun, args, kwargs, context);
    return { value, failed: context.retcode !== 0 };
  });
}

/** Refuses a name that none of the site's runners has. */
export async function withSiteRunner<Result>(
  term: Term,
  fun: string,
  principal: Principal,
  run: Run,
  work: (context: ReturnType<typeof createContext>) => Promise<Result>,
): Promise<Result> {
  const { opts } = term.config.current();
  const id = "master";
  const context = createContext(
    serverHost({ id, grains: dict({ id }), pillar: dict(), opts }),
    { jid: "", signal: term.signal, log: (level, message) => term.log[level](`${fun}: ${message}`) },
    {
      skipsJavaScript: true,
      limitSeconds: RUNNER_LIMIT_SECONDS,
      runBuiltinRunner: async (fun, args, kwargs) =>
        (await run({ fun, args: [...args], kwargs }, principal)).value,
    },
  );
  try {
    const unknown = new UnknownFunctionError(fun).message;
    // Looking for it already runs the site's code.
    if ((await context.site.loader.candidates("runners")).length === 0) throw new ExecutionError(unknown);
    authorize(principal, { right: "operate" });
    if (!(await context.site.lookUp("runners", fun, false)))
      throw new ExecutionError(context.site.whyAbsent("runners", fun) ?? unknown);
    return await work(context);
  } catch (error) {
    if (!(error instanceof ExecutionError) || error instanceof InvalidArgumentsError) throw error;
    throw new RequestError("refused", error.message);
  } finally {
    context.site.close();
  }
}

/** Answers a pillar's `saltutil.runner`. */
export async function runForPillar(call: Call, run: Run): Promise<Value> {
  if (!FOR_PILLAR.includes(call.fun))
    throw new ExecutionError(
      `a pillar can't run ${call.fun}. It has the site's runners, and ${FOR_PILLAR.join(", ")}`,
    );
  try {
    return (await run(call, PILLAR)).value;
  } catch (error) {
    if (!(error instanceof RequestError) || !error.message.includes("matches on pillar")) throw error;
    throw new ExecutionError(NO_PILLAR_TARGETS);
  }
}
