import type { StateContext, StateResult } from "../../execution/index.ts";
import { flag, integer, optional, text } from "../../execution/index.ts";
import {
  type Packages,
  type PackageTarget,
  type Transaction,
  targetList,
  transactionParams,
} from "../../host/packages/index.ts";
import { packagesOf } from "../common/packages.ts";

export const installParams = {
  name: text,
  pkgs: optional(targetList),
  refresh: optional(flag),
  cache_valid_time: optional(integer),
  update_holds: optional(flag),
  ...transactionParams,
};

export const NOTHING_TO_INSTALL: StateResult = { result: true, comment: "No packages to install provided" };

/** Test mode leaves even the lists of packages as they are. */
export async function refreshUnlessDeclined(
  named: Parameters<Packages["refreshOnce"]>[0] & { refresh?: boolean },
  context: StateContext,
): Promise<void> {
  if (named.refresh !== false && !context.test) await packagesOf(context).refreshOnce(named);
}

export function failedTransaction({ changes, error }: Transaction, doing: string): StateResult {
  return {
    result: false,
    changes,
    comment: `Problem encountered ${doing}. Additional info follows:\n\n${error}`,
  };
}

export function namesOf(targets: readonly PackageTarget[]): string[] {
  return [...new Set(targets.map(({ name }) => name))];
}

/** What Salt hands on to the package manager when a state installs, and Brine lacks. */
export const installLacks = {
  debconf: null,
  downloadonly: false,
  env: null,
  repo: null,
  branch: null,
  normalize: true,
  split_arch: true,
  diff_attr: null,
  root: null,
  allowvendorchange: false,
  novendorchange: true,
  ignore_repo_failure: false,
};
