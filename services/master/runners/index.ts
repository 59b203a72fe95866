import { type Route, route } from "../../../libs/bus/index.ts";
import { InvalidArgumentsError, UnknownFunctionError } from "../../../libs/execution/index.ts";
import {
  type ReplyOf,
  RequestError,
  type RequestOf,
  runOperatingRunner,
  runReadingRunner,
} from "../../../libs/protocol/index.ts";
import { doctor } from "./doctor.ts";
import { cachedGrains, cachedMine, mineGet } from "./facts.ts";
import { fileEnvironments, listing, updateFiles } from "./files.ts";
import { cachedPillar, pillarCheck, pillarExplain, showPillar, showTop } from "./pillar.ts";
import type { Runner, RunnerContext } from "./runner.ts";
import { stateCheck } from "./state-check.ts";

const RUNNERS = new Map<string, Runner>([
  ["cache.grains", cachedGrains],
  ["cache.mine", cachedMine],
  ["cache.pillar", cachedPillar],
  ["fileserver.dir_list", listing("directories")],
  ["fileserver.envs", fileEnvironments],
  ["fileserver.file_list", listing("files")],
  ["fileserver.update", updateFiles],
  ["manage.doctor", doctor],
  ["mine.get", mineGet],
  ["pillar.check", pillarCheck],
  ["pillar.explain", pillarExplain],
  ["pillar.show_pillar", showPillar],
  ["pillar.show_top", showTop],
  ["state.check", stateCheck],
]);

export function runnerRoutes(context: RunnerContext): Route[] {
  async function run(
    { fun, args, kwargs }: RequestOf<typeof runReadingRunner>,
    readOnly: boolean,
  ): Promise<ReplyOf<typeof runReadingRunner>> {
    const runner = RUNNERS.get(fun);
    if (!runner) throw new RequestError("refused", new UnknownFunctionError(fun).message);
    if (readOnly && !runner.forReadOnly)
      throw new RequestError("refused", `${fun} shows pillar, so it needs an operator's credential.`);
    await context.followed.catchUp();
    try {
      const { value, failed = false } = await runner.invoke(args, kwargs, context);
      return { value, failed };
    } catch (error) {
      if (!(error instanceof InvalidArgumentsError)) throw error;
      throw new RequestError("refused", `Passed invalid arguments to ${fun}: ${error.message}`);
    }
  }
  return [
    route(runReadingRunner, (request) => run(request, true)),
    route(runOperatingRunner, (request) => run(request, false)),
  ];
}
