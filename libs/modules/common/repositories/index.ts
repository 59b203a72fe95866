import { type ArgumentsOf, ExecutionError, flag, listOf, optional } from "../../../execution/index.ts";
import { singleLine } from "../../../host/files/index.ts";
import type { Packages, Tool } from "../../../host/packages/index.ts";
import { aptParams, planAptRemoval, planAptRepository } from "./apt.ts";
import { planKeyRemoval } from "./apt-key.ts";
import { planPpa, planPpaRemoval, ppaOf, ppaParams } from "./ppa.ts";
import { type PlanContext, type RepositoryPlan, writePlan } from "./repository.ts";
import { planRpmRemoval, planRpmRepository, rpmParams } from "./rpm.ts";

const zypperParams = { url: optional(singleLine), cache: optional(flag), gpgautoimport: optional(flag) };

export const repositoryParams = {
  enabled: optional(flag),
  disabled: optional(flag),
  comments: optional(listOf(singleLine)),
  refresh: optional(flag),
  refresh_db: optional(flag),
  // apt has no place for a title, and always checks signatures, but trees give these two to every tool.
  humanname: optional(singleLine),
  gpgcheck: optional(flag),
  ...aptParams,
  ...ppaParams,
  ...rpmParams,
  ...zypperParams,
};
type Request = ArgumentsOf<typeof repositoryParams> & { name: string };

export const removalParams = { ...ppaParams, keyid: aptParams.keyid };

/** The parameters that only other tools have. */
export function foreignRepositoryParams(tool: Tool): string[] {
  return Object.keys({
    ...(tool === "apt" ? rpmParams : { ...aptParams, ...ppaParams }),
    ...(tool !== "zypper" && zypperParams),
  });
}

/** Where an rpm tool keeps its `.repo` files. */
export function repositoryFolder({ manager }: Packages): string {
  return manager.repositoryPaths[0] ?? "";
}

export async function planRepository(
  given: Request,
  packages: Packages,
  context: PlanContext,
): Promise<RepositoryPlan> {
  if (given.enabled !== undefined && given.disabled !== undefined)
    throw new ExecutionError("Only one of enabled/disabled is allowed");
  const request = { ...given, enabled: given.enabled ?? !given.disabled };
  const { tool } = packages.manager;
  if (tool === "apt") {
    const ppa = ppaOf(request, context);
    return ppa ? planPpa(ppa, request, context) : planAptRepository(request, context);
  }
  const {
    url,
    baseurl = url ? [url] : undefined,
    refresh,
    autorefresh = refresh,
    cache,
    keeppackages = cache,
  } = request;
  return planRpmRepository(
    tool === "zypper" ? { ...request, baseurl, autorefresh, keeppackages } : request,
    repositoryFolder(packages),
  );
}

export async function planRemoval(
  request: ArgumentsOf<typeof removalParams> & { name: string },
  packages: Packages,
  context: PlanContext,
): Promise<RepositoryPlan> {
  if (packages.manager.tool !== "apt") return planRpmRemoval(request.name, repositoryFolder(packages));
  const ppa = ppaOf(request, context);
  const plan = await (ppa ? planPpaRemoval(ppa) : planAptRemoval(request.name));
  // As in Salt, the key goes only together with the repository: another may be signed with it.
  if (plan.changes.size === 0 || !request.keyid) return plan;
  const keyrings = await planKeyRemoval(request.keyid, context);
  if (keyrings.size > 0) plan.changes.set("keyid", request.keyid.join());
  return { ...plan, files: new Map([...keyrings, ...plan.files]) };
}

export async function carryOut(plan: RepositoryPlan, packages: Packages): Promise<void> {
  await writePlan(plan);
  packages.noteRepositoryChange();
}

/** After a change, apt fetches its lists, and zypper may import the repository's key. */
export async function fetchLists(request: Request, packages: Packages): Promise<void> {
  const { name, gpgautoimport, enabled = !request.disabled } = request;
  if (packages.manager.tool === "apt" && (request.refresh_db ?? request.refresh ?? true))
    await packages.refreshOnce({});
  if (gpgautoimport && enabled) await packages.manager.refresh({ gpgautoimport, fromrepo: name });
}
