import { type Route, route } from "../../../libs/bus/index.ts";
import { InvalidArgumentsError, UnknownFunctionError } from "../../../libs/execution/index.ts";
import { type Principal, RequestError, runOnMaster } from "../../../libs/protocol/index.ts";
import type { RunnerCall } from "../../../libs/runners/index.ts";
import type { Gate } from "../access/gate.ts";
import { accessRights } from "./access-rights.ts";
import { doctor } from "./doctor.ts";
import { cachedGrains, cachedMine, mineGet } from "./facts.ts";
import { fileEnvironments, listing, updateFiles } from "./files.ts";
import { cachedPillar, pillarCheck, pillarExplain, showPillar, showTop } from "./pillar.ts";
import type { AnswerContext } from "./runner.ts";
import { stateCheck } from "./state-check.ts";

const ANSWERS = {
  "access.rights": accessRights,
  "cache.grains": cachedGrains,
  "cache.mine": cachedMine,
  "cache.pillar": cachedPillar,
  "fileserver.dir_list": listing("directories"),
  "fileserver.envs": fileEnvironments,
  "fileserver.file_list": listing("files"),
  "fileserver.update": updateFiles,
  "manage.doctor": doctor,
  "mine.get": mineGet,
  "pillar.check": pillarCheck,
  "pillar.explain": pillarExplain,
  "pillar.show_pillar": showPillar,
  "pillar.show_top": showTop,
  "state.check": stateCheck,
};

/** Runs any runner of the registry. Its requests pass the gate too, with the caller's rights. */
export function runnerRoutes(context: Omit<AnswerContext, "caller">, gate: Gate): Route[] {
  async function run({ fun, ...call }: RunnerCall & { fun: string }, principal: Principal) {
    const { masterAnswerer, RUNNERS, runRunner } = await import("../../../libs/runners/index.ts");
    const runner = RUNNERS.get(fun);
    if (!runner) throw new RequestError("refused", new UnknownFunctionError(fun).message);
    // The doctor must answer when the log doesn't.
    if (fun !== "manage.doctor") await context.followed.catchUpOnFacts();
    try {
      const host = {
        ...gate.requesterFor(principal),
        answerOwn: masterAnswerer(ANSWERS, { ...context, caller: principal }),
      };
      const {
        value,
        failed = false,
        warnings,
        outputter,
      } = await runRunner(runner, call, host, { principal });
      return { value, failed, warnings: [...warnings], outputter };
    } catch (error) {
      if (!(error instanceof InvalidArgumentsError)) throw error;
      throw new RequestError("refused", `Passed invalid arguments to ${fun}: ${error.message}`);
    }
  }
  return (["read", "operate", "administer"] as const).map((right) => route(runOnMaster(right), run));
}
