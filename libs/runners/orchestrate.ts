import { underTicket } from "../client/publish.ts";
import { bindArguments, type Signature } from "../execution/index.ts";
import { asRunnerResult, ORCHESTRATIONS } from "../orchestration/calls.ts";
import { type RunResult, startOrchestration } from "../protocol/index.ts";
import { dict } from "../python/index.ts";
import { assertStreams, type Runner, type RunnerContext, type RunnerResult } from "./runner.ts";

export type { OrchestrationName } from "../orchestration/calls.ts";

/** Each starts a job, and gives its result. The job goes on whatever becomes of the caller. */
export function orchestrationRunners(): [string, Runner & { isJob: true }][] {
  return Object.entries<Signature & { doc: string }>(ORCHESTRATIONS).map(([fun, declaration]) => [
    fun,
    {
      ...declaration,
      right: "operate",
      isJob: true,
      async run(args, kwargs, context) {
        bindArguments(declaration, args, kwargs);
        const { host, onJid, isAsync } = context;
        const call = { fun, args: [...args], kwargs };
        const { jid, reply } = await underTicket(
          host,
          (ticket, timeoutMs) => host.ask(startOrchestration, { ticket, call }, timeoutMs),
          onJid,
        );
        if (isAsync) return { value: dict({ jid, tag: `salt/run/${jid}` }) };
        return host.awaitOrchestration?.(jid) ?? follow({ jid, ...reply }, context);
      },
    },
  ]);
}

async function follow(
  location: { jid: string; sequence: number },
  { host, signal, warn, onUpdates }: RunnerContext,
): Promise<RunnerResult> {
  assertStreams(host);
  let returned: Pick<RunResult, "value" | "retcode"> = { value: null, retcode: 1 };
  const { published } = await host.follow(location, {
    signal,
    onNotice: warn,
    onUpdates(updates, job) {
      returned = updates.find(({ result }) => result)?.result ?? returned;
      return onUpdates?.(updates, job);
    },
  });
  return asRunnerResult(published.calls[0]?.fun ?? "", returned);
}
