import { type Route, route } from "../../../libs/bus/index.ts";
import { bindArguments, InvalidArgumentsError } from "../../../libs/execution/index.ts";
import {
  type Call,
  checkCall,
  type Principal,
  type ReplyOf,
  RequestError,
  rightsUpTo,
  runOnMaster,
} from "../../../libs/protocol/index.ts";
import type { Gate } from "../access/gate.ts";
import { checkJob } from "../jobs/check.ts";
import { configValues, documentation } from "./about.ts";
import { accessRights } from "./access-rights.ts";
import { backgroundRoutes } from "./background.ts";
import { doctor } from "./doctor.ts";
import { cachedGrains, cachedMine, mineGet } from "./facts.ts";
import { fileEnvironments, listing, updateFiles, updateGitPillar } from "./files.ts";
import { cachedPillar, pillarCheck, pillarExplain, showPillar, showTop } from "./pillar.ts";
import { listReactors, testReactors } from "./reactor.ts";
import type { AnswerContext } from "./runner.ts";
import { listSchedule } from "./schedule.ts";
import { stateCheck } from "./state-check.ts";

const ANSWERS = {
  "access.rights": accessRights,
  "cache.grains": cachedGrains,
  "cache.mine": cachedMine,
  "cache.pillar": cachedPillar,
  "config.values": configValues,
  "doc.runner": documentation("runner"),
  "doc.wheel": documentation("wheel"),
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
  "schedule.list": listSchedule,
  "reactor.list": listReactors,
  "reactor.test": testReactors,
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
        awaitOrchestration: (jid: string) => context.orchestrator.resultOf(jid, principal),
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
      throw asRefusal(fun, error);
    }
  }

  /** Refuses an unknown runner, and arguments that don't fit one of Brine's. */
  async function check({ fun, args, kwargs }: Call, principal: Principal): Promise<void> {
    const runner = (await import("../../../libs/runners/index.ts")).RUNNERS.get(fun);
    // A user's rules were judged at the gate.
    const acting = principal.kind === "user" ? { ...principal, rights: rightsUpTo("operate") } : principal;
    if (!runner)
      return (await import("./site-runners.ts")).withSiteRunner(
        context,
        fun,
        acting,
        run,
        async () => undefined,
      );
    try {
      bindArguments(runner, args, kwargs);
    } catch (error) {
      throw asRefusal(fun, error);
    }
  }

  context.pillarPool.runRunner = async (call) => (await import("./site-runners.ts")).runForPillar(call, run);
  return [
    ...(["read", "operate", "administer"] as const).map((right) => route(runOnMaster(right), run)),
    ...backgroundRoutes(context, gate, check),
    route(checkCall, async ({ job, runner }, caller) => {
      if (job) await checkJob(context, job, caller);
      if (runner) await check(runner, caller);
      return {};
    }),
  ];
}

function asRefusal(fun: string, error: unknown): unknown {
  if (!(error instanceof InvalidArgumentsError)) return error;
  return new RequestError("refused", `Passed invalid arguments to ${fun}: ${error.message}`);
}
