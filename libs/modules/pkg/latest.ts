import { defineState, flag, withDefault } from "../../execution/index.ts";
import { readTargets } from "../../host/packages/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { packagesOf } from "../common/packages.ts";
import {
  failedTransaction,
  installLacks,
  installParams,
  NOTHING_TO_INSTALL,
  namesOf,
  refreshUnlessDeclined,
} from "./common.ts";

const MAX_NAMES_SHOWN = 10;

export const latest = defineState({
  doc: "Keeps packages at the newest version on offer.",
  lacks: { ...installLacks, sources: null, reinstall: false },
  params: { ...installParams, only_upgrade: withDefault(flag, false) },
  async apply(named, context) {
    const packages = packagesOf(context);
    const names = namesOf(packages.normalize(readTargets(named))).sort();
    if (names.length === 0) return NOTHING_TO_INSTALL;
    await refreshUnlessDeclined(named, context);
    const { installed } = await packages.inventory();
    const wanted = names.filter((name) => installed.has(name) || !named.only_upgrade);
    const newer = await packages.newer(wanted, named);
    const pending = wanted.filter((name) => newer.has(name) || !installed.has(name));
    const current = names.filter((name) => !pending.includes(name));
    if (pending.length === 0) return { result: true, comment: allCurrent(names) };
    if (context.test) {
      // An unknown package is no failure here: the lists weren't refreshed, and a repository may be on its way.
      const versions = current.map((name) => `${name} (${installed.get(name)?.join(",") ?? ""})`);
      const lines = [`The following packages would be installed/upgraded: ${pending.join(", ")}`];
      return { result: null, comment: [...lines, ...alreadyCurrent("are", versions)].join("\n") };
    }
    const unknown = pending.filter((name) => !newer.has(name));
    if (unknown.length > 0) {
      return {
        result: false,
        comment: unknown.map((name) => `No information found for '${name}'.`).join(" "),
      };
    }
    const transaction = await packages.install(
      pending.map((name) => ({ name, version: newer.get(name) })),
      named,
    );
    if (transaction.error !== undefined) return failedTransaction(transaction, "installing package(s)");
    const { changes } = transaction;
    const failed = pending.filter((name) => !changes.has(name));
    if (failed.length > 0) {
      return {
        result: false,
        changes,
        comment: `The following packages failed to update: ${failed.join(", ")}`,
      };
    }
    const done = `The following packages were successfully installed/upgraded: ${pending.join(", ")}`;
    return { result: true, changes, comment: [done, ...alreadyCurrent("were", current)].join(" ") };
  },
});

function allCurrent(names: string[]): string {
  if (names.length > MAX_NAMES_SHOWN) return `All ${names.length} packages are up-to-date.`;
  if (names.length > 1) return `All packages are up-to-date (${names.join(", ")}).`;
  return `Package ${names[0]} is already up-to-date`;
}

function alreadyCurrent(verb: string, names: string[]): string[] {
  if (names.length > MAX_NAMES_SHOWN) return [`${names.length} packages ${verb} already up-to-date`];
  return names.length > 0 ? [`The following packages ${verb} already up-to-date: ${names.join(", ")}`] : [];
}

const { update_holds: _, ...upgradeParams } = installParams;

export const uptodate = defineState({
  doc: "Upgrades all packages, or those in pkgs.",
  // Salt makes a dnf option of any further argument.
  strict: true,
  params: { ...upgradeParams, refresh: withDefault(flag, false), dist_upgrade: withDefault(flag, false) },
  async apply(named, context) {
    const packages = packagesOf(context);
    const chosen = named.pkgs && namesOf(packages.normalize(readTargets(named)));
    await refreshUnlessDeclined(named, context);
    const offered = await packages.manager.upgrades(named);
    const upgrades = [...offered].filter(([name]) => chosen?.includes(name) ?? true);
    if (upgrades.length === 0) return { result: true, comment: "System is already up-to-date" };
    if (context.test) {
      const { installed } = await packages.inventory();
      const changes: Dict = new Map(
        upgrades.map(([name, version]) => [
          name,
          dict({ new: version, old: installed.get(name)?.join(",") ?? "" }),
        ]),
      );
      return { result: null, comment: "System update will be performed", changes };
    }
    const names = chosen ? upgrades.map(([name]) => name) : [];
    const transaction = await packages.transact(() => packages.manager.upgrade(names, named));
    if (transaction.error !== undefined) return failedTransaction(transaction, "upgrading packages");
    const { changes } = transaction;
    const missed = names.filter((name) => !changes.has(name));
    if (missed.length === 0) return { result: true, comment: "Upgrade ran successfully", changes };
    return {
      result: false,
      comment: `The following package(s) failed to update: ${missed.join(", ")}`,
      changes,
    };
  },
});
