import { connectToParent, onCall } from "../child/index.ts";
import { sharedSettings } from "../config/index.ts";
import { ExecutionError, type MinionHost } from "../execution/index.ts";
import { modules } from "../modules/index.ts";
import { isDict } from "../python/index.ts";
import { createContext, type JobContext } from "../site/index.ts";
import { compileStates, highDataValue, refusal, runStates, Session } from "../states/index.ts";
import { declarationOf, SHOW } from "./calls.ts";
import { confinedModules, refuseCommand } from "./confinement.ts";
import { Journal } from "./journal.ts";
import { masterHost } from "./master-host.ts";
import { masterModules } from "./master-modules.ts";
import { type Answer, CONDUCTOR, type Conductor, type Order, orchestrate } from "./messages.ts";
import { packPlan, readCall, successesIn, unpackPlan } from "./plan.ts";

/** The main function of an orchestration's process. When its master is gone, it kills its commands and resolves. */
export async function serveEngine(): Promise<void> {
  const orphaned = new AbortController();
  const channel = connectToParent([
    onCall(orchestrate, (order, killed): Promise<Answer> => {
      const conductor = CONDUCTOR.standIn((method, params) => channel.call(method, params));
      return runEngine(order, conductor, AbortSignal.any([killed, orphaned.signal]));
    }),
  ]);
  await channel.closed;
  orphaned.abort();
}

async function runEngine(order: Order, conductor: Conductor, signal: AbortSignal): Promise<Answer> {
  let context: JobContext | undefined;
  try {
    context = await contextFor(order, conductor, signal);
    return await runPlan(order, conductor, context);
  } catch (error) {
    if (!(error instanceof ExecutionError)) throw error;
    return refusal([error.message]);
  } finally {
    context?.site.close();
  }
}

async function contextFor(order: Order, conductor: Conductor, signal: AbortSignal): Promise<JobContext> {
  const { jid, isConfined } = order;
  // The master's other settings may hold passwords.
  const host = await masterHost(order.opts, isConfined ? sharedSettings(order.opts) : order.opts);
  const fireEvent: MinionHost["fireEvent"] = async ({ tag, data }) =>
    void (await conductor.runRunner(undefined, { fun: "event.send", args: [tag, data], kwargs: new Map() }));
  return createContext(
    { ...host, fireEvent },
    { jid, signal, run: isConfined ? refuseCommand : undefined },
    {
      modules: { ...(isConfined ? confinedModules(modules) : modules), ...masterModules(conductor) },
      omitsSite: isConfined,
      runBuiltinRunner: async (fun, args, kwargs) =>
        (await conductor.runRunner(undefined, { fun, args: [...args], kwargs })).value,
    },
  );
}

async function runPlan(order: Order, conductor: Conductor, context: JobContext): Promise<Answer> {
  const { options, render } = readCall(order.call);
  const journal = new Journal(order, conductor);
  const session = await Session.open(context, { ...options, overseer: journal });
  let packed = order.plan;
  if (packed === undefined) {
    const { high, errors } = await render(session);
    if (errors.length > 0) return refusal(errors);
    if (declarationOf(order.call.fun) === SHOW) return { value: highDataValue(high), retcode: 0 };
    packed = packPlan({ high, resumed: successesIn(order.resumed) });
    await conductor.keepPlan(packed);
  }
  const { high, resumed } = unpackPlan(packed);
  session.tree.useEnvironments([...new Set(high.declarations.flatMap(({ origin }) => origin.env ?? []))]);
  const compiled = compileStates(high);
  if (compiled.errors.length > 0) return refusal(compiled.errors);
  journal.resumed = resumed;
  const { results } = await runStates(session, compiled);
  const hasFailure = [...results.values()].some((result) => isDict(result) && result.get("result") === false);
  return { value: results, retcode: Number(hasFailure) };
}
