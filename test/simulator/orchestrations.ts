import { underTicket } from "../../libs/client/publish.ts";
import { pause } from "../../libs/platform/index.ts";
import {
  cancelJob,
  decode,
  encode,
  isOpen,
  MASTER_NAME,
  RequestError,
  startOrchestration,
} from "../../libs/protocol/index.ts";

/** Orchestrations: a scripted engine on the master's real record, their operators, and their audit. */

const KEEPS_A_MASTER_AWAY = /^master (crash|power loss|partition|stall|delay|full disk)/;

/** A third of the seeds have them, which keeps the others as cheap as they are. */
export function drawOrchestrations(fleet, dice) {
  const ids = fleet.minions.map(({ id }) => id);
  return Array.from({ length: fleet.seed % 3 === 1 ? 2 : 0 }, () => ({
    // A step with no roster is a command on the master's host.
    steps: Array.from({ length: dice.between(3, 5) }, () => ({
      ms: dice.between(10, 5000),
      roster: dice.chance(0.3) ? undefined : dice.shuffled(ids).slice(0, dice.between(1, 2)),
    })),
    killAfterMs: dice.chance(0.15) ? dice.between(0, 8000) : undefined,
  }));
}

/** Stands for the engine's process. Its result has a word for each step that it reached. */
export function engineIn(fleet, { platform: { clock } }) {
  return async ({ jid, call, plan, ended }, conductor, signals) => {
    async function perform(step, { ms, roster }): Promise<string> {
      const { standing } = await conductor.begin(step, !roster);
      if (standing === "interrupted" || standing === "stopped") return standing;
      const label = `${jid} ${step.key}`;
      if (!roster) {
        const effect = { label, minion: MASTER_NAME, startedAt: fleet.scheduler.now };
        fleet.effects.push(effect);
        await pause(clock, ms, signals.ended);
        signals.ended.throwIfAborted();
        effect.endedAt = fleet.scheduler.now;
        return "succeeded";
      }
      const calls = [{ fun: "cmd.run", args: [ms, 0, 2, label], kwargs: new Map() }];
      try {
        const { runs } = await conductor.runJob(
          { ...step, number: 0 },
          { target: { type: "list", expr: roster }, calls },
        );
        const isDone = (id) => runs.some(({ minion, outcome }) => minion === id && outcome === "succeeded");
        return roster.every(isDone) ? "succeeded" : "failed";
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
        return "failed";
      }
    }

    if (!plan) await conductor.keepPlan(encode(JSON.parse(call.args[0])));
    const words = [];
    for (const [at, script] of (plan ? decode(plan) : JSON.parse(call.args[0])).entries()) {
      const step = { key: String(at), name: { id: `step ${at}`, fun: "salt.function" } };
      const word = ended.has(step.key) ? decode(ended.get(step.key)) : await perform(step, script);
      await conductor.end(step, { result: word === "succeeded", changed: true, comment: word }, encode(word));
      words.push(word);
      if (word === "stopped") break;
    }
    return { value: words, retcode: Number(words.some((word) => word !== "succeeded")) };
  };
}

export async function runOrchestration(fleet, run): Promise<void> {
  const call = { fun: "state.orchestrate", args: [JSON.stringify(run.steps)], kwargs: new Map() };
  run.askedAt = fleet.scheduler.now;
  await fleet.asOperator("admin", async (client, process) => {
    const requester = { ask: (...asked) => client.ask(...asked), clock: process.platform.clock };
    const send = (ticket, timeoutMs) => client.ask(startOrchestration, { ticket, call }, timeoutMs);
    try {
      await underTicket(requester, send, (jid) => Object.assign(run, { jid }));
      run.isConfirmed = true;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
    }
  });
  if (!run.isConfirmed || run.killAfterMs === undefined) return;
  await fleet.scheduler.sleep(run.killAfterMs);
  await fleet.insist((client) => client.ask(cancelJob, { jid: run.jid, kill: true }));
}

/** The jobs that the projection has as orchestrations or as their steps, and each orchestration's result. */
export function readOrchestrations({ batches }) {
  const [jids, results] = [new Set(), new Map()];
  for (const { event } of batches.flat()) {
    if (event.orchestration || event.cause) jids.add(event.jid);
    if (event.type === "concluded" && !results.has(event.jid)) results.set(event.jid, event.value);
  }
  return { jids, results };
}

export function auditOrchestrations(fleet, runs, { jids, results }): string[] {
  const problems = runs.flatMap((run) =>
    problemsOf(fleet, run, results.get(run.jid)).map((problem) => `${run.jid} (orchestration) ${problem}`),
  );
  const isRestored = fleet.troubles.some(({ kind }) => kind === "broker restore");
  for (const jid of isRestored ? [] : jids)
    if (Array.from(fleet.database.jobs.get(jid).values()).some(({ outcome }) => isOpen(outcome)))
      problems.push(`${jid} (orchestration or step) never ended`);
  return problems;
}

function problemsOf(fleet, { jid, steps, askedAt, isConfirmed, killAfterMs }, words): string[] {
  const troubled = (kinds) => fleet.troubles.some(({ kind, to }) => kinds.test(kind) && askedAt < to);
  // A restore undoes the record everywhere.
  if (troubled(/broker restore/)) return [];
  // Only the master that wrote the lost steps may have them, and the other goes on when that one stays away.
  if (fleet.masterHosts.length > 1 && troubled(/lost tail/) && troubled(KEEPS_A_MASTER_AWAY) && words)
    return [];
  const effects = steps.map((_, at) => fleet.effects.filter(({ label }) => label === `${jid} ${at}`));
  if (!words) return isConfirmed || effects.flat().length > 0 ? ["has no result"] : [];
  return steps.flatMap(({ roster = [MASTER_NAME] }, at) => {
    const on = (minion) => effects[at].filter((effect) => effect.minion === minion);
    const isDone = words[at] === "succeeded";
    const checks = [
      [roster.some((minion) => on(minion).length > 1), "was repeated"],
      [
        isDone && roster.some((minion) => !on(minion).some(({ endedAt }) => endedAt)),
        "succeeded, but never ran",
      ],
      [
        killAfterMs === undefined && !/^(succeeded|failed|interrupted)$/.test(words[at]),
        `is lost: ${words[at]}`,
      ],
      [words[at] === "stopped" && effects[at].length > 0, "ran, but is marked as not run"],
      [words[at] === "interrupted" && !troubled(/^(master|broker) /), "was interrupted for no reason"],
      [
        isDone &&
          effects[at].some(({ endedAt }) => effects[at + 1]?.some(({ startedAt }) => startedAt < endedAt)),
        "was overtaken by the next",
      ],
    ];
    return checks.flatMap(([isBroken, problem]) => (isBroken ? `step ${at} ${problem}` : []));
  });
}
