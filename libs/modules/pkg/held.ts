import {
  defineState,
  flag,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { readTargets, setHolds, targetList } from "../../host/packages/index.ts";
import { dict } from "../../python/index.ts";
import { packagesOf } from "../common/packages.ts";
import { namesOf } from "./common.ts";

const params = { name: text, version: optional(text), pkgs: optional(targetList) };

async function converge(toHold: string[], toRelease: string[], context: StateContext): Promise<StateResult> {
  const packages = packagesOf(context);
  const { test } = context;
  const outcomes = [
    ...(await setHolds(packages, toHold, { hold: true, test })),
    ...(await setHolds(packages, toRelease, { hold: false, test })),
  ].filter(({ result, changes }) => !result || changes.size > 0);
  const results = outcomes.map(({ result }) => result);
  return {
    result: !results.includes(false) && (results.includes(null) ? null : true),
    comment: outcomes.map(({ comment }) => comment).join("\n") || "No changes made",
    changes: new Map(
      outcomes.filter(({ result }) => result).map((outcome) => [outcome.name, dict({ ...outcome })]),
    ),
  };
}

export const held = defineState({
  doc: "Holds packages at their installed version, which must be the one given, if any is. With replace, it releases all others.",
  params: { ...params, replace: withDefault(flag, false) },
  async apply(named, context) {
    const packages = packagesOf(context);
    const targets = packages.normalize(readTargets(named));
    for (const target of context.test ? [] : targets) {
      if (target.version && (await packages.matching(target, {})).length === 0) {
        return {
          result: false,
          comment: `${target.name} is not installed at version ${target.version}. Use pkg.installed with hold: True.`,
        };
      }
    }
    const names = namesOf(targets);
    const others = named.replace
      ? (await packages.manager.held()).filter((name) => !names.includes(name))
      : [];
    return converge(names, others, context);
  },
});

export const unheld = defineState({
  doc: "Releases held packages or, with all, every one. With a version, only a package that is held at it.",
  params: { ...params, all: withDefault(flag, false) },
  async apply(named, context) {
    const packages = packagesOf(context);
    if (named.all) return converge([], await packages.manager.held(), context);
    const names: string[] = [];
    for (const target of packages.normalize(readTargets(named))) {
      if (!target.version || (await packages.matching(target, {})).length > 0) names.push(target.name);
    }
    return converge([], names, context);
  },
});
