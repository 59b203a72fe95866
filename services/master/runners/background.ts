import { type Route, route } from "../../../libs/bus/index.ts";
import { isOrchestration, MASTER_ID } from "../../../libs/orchestration/calls.ts";
import {
  type Call,
  encode,
  type LogEntry,
  lookUpRunnerRun,
  outcomeOfResult,
  PART_BYTES,
  type Principal,
  RequestError,
  type RunnerRun,
  runOnMaster,
  startRunner,
  subjectOf,
  takeTicket,
} from "../../../libs/protocol/index.ts";
import { Masker, secretsInCalls } from "../../../libs/secrets/index.ts";
import type { Gate } from "../access/gate.ts";
import { findRunnerRun } from "../access/runner-runs.ts";
import { assertRoomForEvents } from "../feed/room.ts";
import { reportFailure, type Term } from "../term.ts";

const MAX_RUNNING = 64;
/** The call and the result share one message of the log. */
const MAX_CALL_BYTES = 64 * 1024;
const TOO_LARGE = `The result is over ${PART_BYTES} bytes, too large to keep. Wait for it instead.`;

/** Runners that nobody waits for. Their start and their result are events, which the jid finds again. */
export function backgroundRoutes(
  term: Term,
  gate: Gate,
  check: (call: Call, caller: Principal) => Promise<void>,
): Route[] {
  let running = 0;
  const record = (run: RunnerRun): Promise<number> =>
    term.writer.write(subjectOf("runner", run.jid), masked(term, run));

  async function finish(run: RunnerRun, caller: Principal): Promise<void> {
    const result = await gate
      .requesterFor(caller)
      .ask(runOnMaster("operate"), run.call)
      .then(
        ({ value, failed }) => ({ value, success: !failed }),
        (error: Error) => ({ value: error.message, success: false }),
      );
    const fits = encode({ ...run, result }).length <= PART_BYTES;
    await record({ ...run, result: fits ? result : { ...result, value: TOO_LARGE } });
  }

  return [
    route(startRunner, async (call, caller) => {
      await check(call, caller);
      await assertLoggable(call, caller);
      await assertRoomForEvents(term);
      const { jid } = await gate.requesterFor(caller).ask(takeTicket, {});
      if (running >= MAX_RUNNING)
        throw new RequestError("throttled", `${MAX_RUNNING} runners are at work already. Try again later.`);
      const via = caller.kind === "user" ? caller.via : undefined;
      const run: RunnerRun = { type: "runner", jid, user: caller.name, via, call };
      running++;
      const begun = record(run);
      void begun
        .then(() => finish(run, caller))
        .catch((error: unknown) => reportFailure(term, `Recording ${call.fun}`, error))
        .finally(() => running--);
      await begun;
      return { jid };
    }),
    route(lookUpRunnerRun, async ({ jid }, caller) => {
      const found = await findRunnerRun(term, caller, jid);
      return { job: found && (await asJob(found)) };
    }),
  ];
}

/** Nothing is sealed beside it: only the API starts these, and its users may not see secrets. */
function masked({ secrets }: Term, { call, result, ...run }: RunnerRun): RunnerRun {
  const masker = new Masker(secretsInCalls([call], secrets.isSecretKey));
  return {
    ...run,
    call: masker.maskCalls([call]).value[0] ?? call,
    result: result && { ...result, value: masker.mask(result.value).value },
  };
}

async function assertLoggable(call: Call, caller: Principal): Promise<void> {
  const { mayShowPillar, RUNNERS } = await import("../../../libs/runners/index.ts");
  // For a role, its lookups would put the masked secrets back.
  const mayUnmask = caller.kind !== "user" && RUNNERS.get(call.fun)?.right === "history";
  if (mayShowPillar(call.fun) || isOrchestration(call.fun) || mayUnmask)
    throw new RequestError(
      "refused",
      `The result of ${call.fun} may hold pillar, which the log must not. Wait for it instead, with the client runner.`,
    );
  if (encode(call).length > MAX_CALL_BYTES)
    throw new RequestError(
      "bad_request",
      `A runner that nobody waits for takes ${MAX_CALL_BYTES} bytes of arguments.`,
    );
}

/** As Salt keeps one: a job on the master's id, whose return is the event's data. */
async function asJob({ event, sequence, time }: LogEntry<RunnerRun>) {
  const { describeRun, kindOfRunner, saltStamp } = await import("../../../libs/runners/runs.ts");
  const { jid, user, via, call, result } = event;
  const minion = MASTER_ID;
  const ending = result && { success: result.success, retcode: Number(!result.success), value: null };
  const value = encode(describeRun(event).set("_stamp", saltStamp(time)));
  const run = ending
    ? {
        outcome: outcomeOfResult(ending),
        retcode: ending.retcode,
        finishedAt: time,
        result: { ...ending, value },
      }
    : { outcome: "running" as const, startedAt: time };
  return {
    jid,
    user,
    via,
    calls: [{ ...call, fun: `${kindOfRunner(call.fun)}.${call.fun}` }],
    target: { type: "list", expr: [minion] },
    timeoutSeconds: 0,
    publishedAt: time,
    sequence,
    closed: result !== undefined,
    runs: [{ minion, ...run }],
  };
}
