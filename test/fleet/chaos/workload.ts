import { setTimeout as sleep } from "node:timers/promises";
import { RequestError } from "../../../libs/client/index.ts";
import { Dice } from "../../support/dice.ts";
import type { Ledger } from "./ledger.ts";

export interface Member {
  readonly id: string;
  readonly role: string;
}

const FEWEST_OPERATORS = 6;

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
  return { roster, afterwards, options: { ...options, target, timeoutSeconds: dice.pick([1, 3, 5]) } };
}

/** Several operators each publish a job, follow it to its close and publish the next, while `goesOn` says so. */
export async function work(ledger: Ledger, fleet: readonly Member[], seed: number, goesOn: () => boolean) {
  const dice = new Dice(seed, "jobs");
  const operate = async (): Promise<void> => {
    while (goesOn()) {
      const { roster, options, afterwards } = drawJob(dice, fleet);
      const job = await ledger.publish(roster, options, afterwards).catch((error: unknown) => {
        if (!(error instanceof RequestError && error.code === "unavailable")) throw error;
      });
      if (job) {
        await ledger.follow(job).catch((error: Error) => {
          job.followError = error.message;
        });
      }
      await sleep(250);
    }
  };
  await Promise.all(Array.from({ length: Math.max(FEWEST_OPERATORS, fleet.length / 2) }, operate));
}
