import type { BrineClient } from "../../../libs/client/index.ts";
import { flag, text, withDefault } from "../../../libs/execution/index.ts";
import { isOrchestration } from "../../../libs/orchestration/calls.ts";
import { nextJid, readLogin, startRunner } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { RUNNERS, type RunnerResult, runRunner } from "../../../libs/runners/index.ts";
import { askMasterToRun } from "../../../libs/runners/on-master.ts";
import { describeRun, kindOfRunner, runTag, saltStamp } from "../../../libs/runners/runs.ts";
import { badRequest } from "../http/errors.ts";
import type { Exchange } from "../http/route.ts";
import type { Command } from "./command.ts";
import { readFields } from "./fields.ts";
import { argumentsOf, withKeywordsFromText } from "./local.ts";

/** Salt's clients that run a function on the master. */

type MasterClient = "runner" | "runner_async" | "wheel" | "wheel_async";

const FIELDS = { fun: text, full_return: withDefault(flag, false) };
/** Every other field is a keyword of the function. */
const NOT_KEYWORDS = new Set<unknown>([...Object.keys(FIELDS), "arg", "args", "kwarg", "timeout"]);

export function readMasterCommand(kind: MasterClient, fields: Dict, { warn, signal }: Exchange): Command {
  const { fun, full_return } = readFields(FIELDS, fields);
  const home = kindOfRunner(fun);
  if (!kind.startsWith(home)) throw badRequest(`The client ${kind} has no function '${fun}'.`);
  const { args, kwargs } = argumentsOf(fields.get("arg") ?? fields.get("args"), fields.get("kwarg"));
  const keywords = Array.from(fields).filter(([name, value]) => !NOT_KEYWORDS.has(name) && value !== null);
  const sent = { fun, args, kwargs: new Map([...keywords, ...kwargs]) };
  const call = withKeywordsFromText(sent);

  let jid = nextJid("master", Date.now());
  const onJid = (ofJob: string): void => {
    jid = ofJob;
  };
  // It is a job, so it is followed from here, through any change of master.
  const orchestration = isOrchestration(fun) ? RUNNERS.get(fun) : undefined;

  function runToEnd(client: BrineClient): Promise<RunnerResult> {
    if (orchestration) return runRunner(orchestration, call, client, { signal, onJid });
    return askMasterToRun(client, "read", call, undefined);
  }

  async function start(client: BrineClient): Promise<unknown> {
    if (orchestration) await runRunner(orchestration, call, client, { isAsync: true, onJid });
    else onJid((await client.ask(startRunner, call, 60_000)).jid);
    return { tag: runTag(fun, jid), jid };
  }

  async function runNow(client: BrineClient): Promise<unknown> {
    const { value, failed, warnings = [] } = await runToEnd(client);
    for (const warning of warnings) warn(warning);
    if (home === "runner" && !full_return) return value;
    const { user } = await client.ask(readLogin, {});
    const data = describeRun({ jid, user, call, result: { value, success: !failed } });
    const tag = home === "wheel" ? runTag(fun, jid) : `${runTag(fun, jid)}/ret`;
    return { tag, data: data.set("_stamp", saltStamp(Date.now())) };
  }

  return {
    check: { runner: call },
    checkAsSent: call.args.length === args.length ? undefined : { runner: sent },
    run: async (client) => [await (kind === home ? runNow(client) : start(client))],
  };
}
