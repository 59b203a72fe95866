import { defineState, flag, optional, text } from "../../execution/index.ts";
import { readTargets, targetList } from "../../host/packages/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { packagesOf } from "../common/packages.ts";
import { failedTransaction, namesOf } from "./common.ts";

function removal(action: "remove" | "purge") {
  const purge = action === "purge";
  return defineState({
    doc: purge ? "Removes packages and, with apt, their configuration files." : "Removes packages.",
    lacks: { normalize: true, split_arch: true, env: null },
    params: { name: text, version: optional(text), pkgs: optional(targetList), ignore_epoch: optional(flag) },
    async apply(named, context) {
      const packages = packagesOf(context);
      const targets = packages.normalize(readTargets(named));
      const present = await packages.removable(targets, purge, named);
      const names = namesOf(present).sort();
      if (names.length === 0) {
        const which = targets.some(({ version }) => version) ? " (matching specified versions)" : "";
        const comment = purge
          ? "None of the targeted packages are installed or partially installed"
          : `All specified packages${which} are already absent`;
        return { result: true, comment };
      }
      if (context.test) {
        const changes: Dict = new Map(names.map((name) => [name, dict({ new: `${action}d`, old: "" })]));
        return {
          result: null,
          changes,
          comment: `The following packages will be ${action}d: ${names.join(", ")}.`,
        };
      }
      const transaction = await packages.remove(present, purge);
      if (transaction.error !== undefined) return failedTransaction(transaction, "removing package(s)");
      const { changes } = transaction;
      const left = namesOf(await packages.removable(targets, purge, named)).sort();
      if (left.length > 0) {
        return {
          result: false,
          changes,
          comment: `The following packages failed to ${action}: ${left.join(", ")}.`,
        };
      }
      const absent = namesOf(targets).filter((name) => !names.includes(name));
      const comment =
        absent.length === 0
          ? `All targeted packages were ${action}d.`
          : `The following packages were not installed: ${absent.sort().join(", ")} ` +
            `The following packages were ${action}d: ${names.join(", ")}.`;
      return { result: true, changes, comment };
    },
  });
}

export const removed = removal("remove");
export const purged = removal("purge");
