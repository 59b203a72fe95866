import { setTimeout as sleep } from "node:timers/promises";
import { cancelJob, RequestError } from "../../../libs/client/index.ts";
import { until } from "../../support/commands.ts";
import { Dice } from "../../support/dice.ts";
import type { Ledger } from "./ledger.ts";

export interface Member {
  readonly id: string;
  readonly role: string;
}

const KILLED_SHARE = 0.08;

/** A target, and whom it selects by the test's own reckoning. */
function drawTarget(dice: Dice, fleet: readonly Member[]) {
  const [one, ...others] = dice.shuffled(fleet);
  const listed = [one, ...others.slice(0, dice.between(0, others.length))].map(({ id }) => id);
  const [type, expr, selects] = dice.pick<[string, string | string[], (member: Member) => boolean]>([
    ["glob", "*", () => true],
    ["glob", `*${one.id.at(-1)}`, ({ id }) => id.at(-1) === one.id.at(-1)],
    ["list", listed, ({ id }) => listed.includes(id)],
    ["grain", `role:${one.role}`, ({ role }) => role === one.role],
    ["compound", `not G@role:${one.role} or ${one.id}`, ({ id, role }) => role !== one.role || id === one.id],
  ]);
  return { target: { type, expr }, roster: fleet.filter(selects).map(({ id }) => id) };
}

function drawJob(dice: Dice, fleet: readonly Member[]) {
  const { target, roster } = drawTarget(dice, fleet);
  const batch = { sizes: dice.pick(["34%", "50%", "1,50%"]), maxErrors: dice.pick([undefined, 1]) };
  const queueSeconds = dice.pick([1, 10]);
  const [options, afterwards] = dice.pick([
    [{}, "true"],
    [{}, "true"],
    [{}, `sleep ${dice.between(3, 15) / 10}`],
    [{ batch }, "sleep 0.1"],
    [{ queueSeconds }, "true"],
    [{ batch, queueSeconds }, "true"],
  ]);
  // Unless its kill lands, such a job outlasts the test.
  const killAfterMs = dice.chance(KILLED_SHARE) ? dice.between(0, 800) : undefined;
  return {
    roster,
    killAfterMs,
    afterwards: killAfterMs === undefined ? afterwards : "exec sleep 3600",
    options: { ...options, target, timeoutSeconds: dice.pick([1, 3, 5]) },
  };
}

async function kill({ sandbox }: Ledger, jid: string, afterMs: number): Promise<void> {
  await sleep(afterMs);
  await until(() => sandbox.client.ask(cancelJob, { jid, kill: true }), `the kill of ${jid}`, 300_000);
}

/** Several operators each publish a job, follow it to its close and publish the next, while `goesOn` says so. */
export async function work(
  ledger: Ledger,
  fleet: readonly Member[],
  { seed, operators },
  goesOn: () => boolean,
) {
  const dice = new Dice(seed, "jobs");
  const operate = async (): Promise<void> => {
    while (goesOn()) {
      const { roster, options, afterwards, killAfterMs } = drawJob(dice, fleet);
      const entry = ledger.jobs.length;
      const job = await ledger.publish(roster, options, afterwards).catch((error: unknown) => {
        if (!(error instanceof RequestError && error.code === "unavailable")) throw error;
      });
      const { jid } = ledger.jobs[entry];
      // A job whose publishing wasn't confirmed may be running all the same.
      const killing = killAfterMs !== undefined && jid && kill(ledger, jid, killAfterMs);
      const following =
        job &&
        ledger.follow(job).catch((error: Error) => {
          job.followError = error.message;
        });
      await Promise.all([killing, following]);
      await sleep(job ? 50 : 250);
    }
  };
  await Promise.all(Array.from({ length: operators }, operate));
}
