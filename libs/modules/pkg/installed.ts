import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  flag,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  type HoldResult,
  type Packages,
  readTargets,
  type Selection,
  setHolds,
  sourceList,
} from "../../host/packages/index.ts";
import { resolveSource } from "../../host/sources/index.ts";
import { type Dict, dict, isDict } from "../../python/index.ts";
import { packagesOf } from "../common/packages.ts";
import {
  failedTransaction,
  installLacks,
  installParams,
  NOTHING_TO_INSTALL,
  namesOf,
  refreshUnlessDeclined,
} from "./common.ts";

const params = {
  ...installParams,
  version: optional(text),
  sources: optional(sourceList),
  hold: optional(flag),
  allow_updates: withDefault(flag, false),
  ignore_epoch: optional(flag),
  reinstall: withDefault(flag, false),
  only_upgrade: withDefault(flag, false),
  verify_ssl: withDefault(flag, true),
  // Brine never makes suggestions, and always resolves capabilities.
  skip_suggestions: optional(flag),
  resolve_capabilities: optional(flag),
};
type Named = ArgumentsOf<typeof params>;

export const installed = defineState({
  doc: "Installs packages, by name or from files, at the versions given.",
  lacks: { ...installLacks, pkg_verify: false },
  params,
  async apply(named, context) {
    if (named.pkgs?.length && named.sources?.length) {
      return { result: false, comment: 'Only one of "pkgs" and "sources" is permitted.' };
    }
    const packages = packagesOf(context);
    const desired = named.sources?.length
      ? await packageFiles(named, packages, context)
      : await repositoryTargets(named, packages, context);
    if (desired.length === 0) return NOTHING_TO_INSTALL;
    const outcome = await converge(desired, named, packages, context);
    if (named.hold === undefined || outcome.result === false) return outcome;
    return withHolds(
      outcome,
      await setHolds(packages, namesOf(desired), { hold: named.hold, test: context.test }),
    );
  },
});

async function packageFiles(named: Named, packages: Packages, context: StateContext): Promise<Selection[]> {
  const files: Selection[] = [];
  for (const { name, source } of named.sources ?? []) {
    const request = { name, source: [{ source }], skip_verify: true, verify_ssl: named.verify_ssl };
    const file = await packages.manager.inspect(await (await resolveSource(request, context)).fetch());
    if (file.name !== packages.manager.normalize(name)) {
      throw new ExecutionError(
        `The file given for '${name}' holds the package '${file.name}'. Use that name.`,
      );
    }
    files.push(file);
  }
  return files;
}

async function repositoryTargets(
  named: Named,
  packages: Packages,
  context: StateContext,
): Promise<Selection[]> {
  if (named.sources && !named.pkgs) return [];
  const targets = packages.normalize(readTargets(named));
  const floating = namesOf(targets.filter(({ version }) => version === "latest"));
  if (floating.length === 0) return targets;
  await refreshUnlessDeclined(named, context);
  const newer = await packages.newer(floating, named);
  return targets.map(({ name, version }) => ({
    name,
    version: version === "latest" ? newer.get(name) : version,
  }));
}

async function unsatisfied(desired: Selection[], named: Named, packages: Packages): Promise<Selection[]> {
  const missing: Selection[] = [];
  for (const target of desired) {
    if ((await packages.matching(target, named)).length > 0) continue;
    if (named.only_upgrade && !(await packages.inventory()).installed.has(target.name)) continue;
    if (target.version || !(await isProvidedVirtual(target.name, named, packages))) missing.push(target);
  }
  return missing;
}

/** A real package of that name is wanted itself, although another may also provide the name. */
async function isProvidedVirtual(name: string, named: Named, { manager }: Packages): Promise<boolean> {
  return (await manager.isProvided(name)) && !(await manager.offers([name], named)).get(name)?.candidate;
}

async function converge(
  desired: Selection[],
  named: Named,
  packages: Packages,
  context: StateContext,
): Promise<StateResult> {
  const missing = await unsatisfied(desired, named, packages);
  const present = desired.filter((target) => !missing.includes(target));
  const repeats = named.reinstall ? present : [];
  const pending = [...missing, ...repeats];
  if (pending.length === 0) {
    const isPinned = desired.some(({ version, path }) => version && !path);
    const detail = isPinned ? " and are at the desired version" : "";
    return { result: true, comment: `All specified packages are already installed${detail}` };
  }
  if (context.test) {
    const comment = [
      ...listed("would be installed/updated", namesOf(missing)),
      ...listed("would be reinstalled", repeats.map(describe)),
    ].join("\n");
    const changes: Dict = new Map(pending.map(({ name }) => [name, dict({ new: "installed", old: "" })]));
    return { result: null, comment, changes };
  }
  await refreshUnlessDeclined(named, context);
  const selections = named.sources?.length ? pending : await packages.select(pending, named);
  const transaction = await packages.install(selections, named);
  if (transaction.error !== undefined) return failedTransaction(transaction, "installing package(s)");
  const failed = await unsatisfied(missing, named, packages);
  const comment = [
    ...listed("failed to install/update", failed.map(describe)),
    ...installedSummary(missing.filter((target) => !failed.includes(target)).map(describe)),
    ...listed("were already installed", named.reinstall ? [] : present.map(describe)),
    ...repeats.map((target) => `Package ${describe(target)} was reinstalled.`),
  ].join("\n");
  return { result: failed.length === 0, comment, changes: transaction.changes };
}

function describe({ name, version, path }: Selection): string {
  if (!version || path) return name;
  return /^[<>=!]/.test(version) ? `${name}${version}` : `${name}=${version}`;
}

function listed(phrase: string, items: string[]): string[] {
  return items.length > 0 ? [`The following packages ${phrase}: ${items.join(", ")}`] : [];
}

function installedSummary(items: string[]): string[] {
  if (items.join(", ").length < 20) return listed("were installed/updated", items);
  return [
    `${items.length} targeted ${items.length > 1 ? "packages were" : "package was"} installed/updated.`,
  ];
}

function withHolds(outcome: StateResult, holds: HoldResult[]): StateResult {
  const changes: Dict = new Map(outcome.changes);
  for (const hold of holds.filter((held) => held.changes.size > 0)) {
    const earlier = changes.get(hold.name);
    const joined = (side: string) =>
      [isDict(earlier) && earlier.get(side), hold.changes.get(side)].filter(Boolean).join("\n");
    changes.set(hold.name, dict({ old: joined("old"), new: joined("new") }));
  }
  const separator = outcome.changes ? "\n" : ".\n";
  const results = [outcome.result, ...holds.map(({ result }) => result)];
  const comment = [outcome.comment, ...holds.map((hold) => hold.comment)].join(separator);
  if (results.includes(false)) return { result: false, comment, changes };
  return { result: results.includes(null) ? null : true, comment, changes };
}
