import { type Route, route } from "../../../libs/bus/index.ts";
import { InvalidArgumentsError } from "../../../libs/execution/index.ts";
import {
  type Call,
  type Principal,
  type ReplyOf,
  RequestError,
  runOnMaster,
} from "../../../libs/protocol/index.ts";
import type { Gate } from "../access/gate.ts";
import { accessRights } from "./access-rights.ts";
import { doctor } from "./doctor.ts";
import { cachedGrains, cachedMine, mineGet } from "./facts.ts";
import { fileEnvironments, listing, updateFiles, updateGitPillar } from "./files.ts";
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
  "git_pillar.update": updateGitPillar,
  "manage.doctor": doctor,
  "mine.get": mineGet,
  "pillar.check": pillarCheck,
  "pillar.explain": pillarExplain,
  "pillar.show_pillar": showPillar,
  "pillar.show_top": showTop,
  "state.check": stateCheck,
};

/** Runs any runner of the registry or of the site. Its requests pass the gate too, with the caller's rights. */
export function runnerRoutes(context: Omit<AnswerContext, "caller">, gate: Gate): Route[] {
  async function run(
    { fun, ...call }: Call,
    principal: Principal,
  ): Promise<ReplyOf<ReturnType<typeof runOnMaster>>> {
    const { masterAnswerer, RUNNERS, runRunner } = await import("../../../libs/runners/index.ts");
    const runner = RUNNERS.get(fun);
    // The doctor must answer when the log doesn't.
    if (fun !== "manage.doctor") await context.followed.catchUpOnFacts();
    try {
      if (!runner)
        return await (await import("./site-runners.ts")).runSiteRunner(
          context,
          { fun, ...call },
          principal,
          run,
        );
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
  context.pillarPool.runRunner = async (call) => (await import("./site-runners.ts")).runForPillar(call, run);
  return (["read", "operate", "administer"] as const).map((right) => route(runOnMaster(right), run));
}
