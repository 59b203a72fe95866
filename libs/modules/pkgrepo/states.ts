import {
  defineState,
  ExecutionError,
  flag,
  listOf,
  optional,
  type StateModule,
  withDefault,
} from "../../execution/index.ts";
import { singleLine } from "../../host/files/index.ts";
import { refuseSettings } from "../../host/packages/index.ts";
import { packagesOf } from "../common/packages.ts";
import { aptParams, planAptRemoval, planAptRepository } from "./apt.ts";
import { dnfParams, planDnfRemoval, planDnfRepository } from "./dnf.ts";
import { writePlan } from "./repository.ts";

const TEST_CAVEAT =
  "This may cause pkg states to behave differently than stated if this action is repeated without test=True, " +
  "due to the differences in the configured repositories.";

const managed = defineState({
  lacks: { ppa: null, ppa_auth: null, copr: null, repo: null, refresh_db: true, keydir: null },
  // Salt writes any further argument into a dnf repository's file.
  strict: (name) => !/^deb(-src)?\s/.test(name),
  params: {
    name: singleLine,
    enabled: optional(flag),
    disabled: optional(flag),
    comments: optional(listOf(singleLine)),
    refresh: withDefault(flag, true),
    // apt has no place for a title, and always checks signatures, but trees give these two to both tools.
    humanname: optional(singleLine),
    gpgcheck: optional(flag),
    ...aptParams,
    ...dnfParams,
  },
  async apply(named, context) {
    const { name } = named;
    if (named.enabled !== undefined && named.disabled !== undefined) {
      return { result: false, comment: "Only one of enabled/disabled is allowed" };
    }
    const packages = packagesOf(context);
    const isApt = packages.manager.tool === "apt";
    const foreign = Object.keys(isApt ? dnfParams : aptParams) as (keyof typeof named)[];
    refuseSettings(packages.manager.tool, named, foreign);
    const request = { ...named, enabled: named.enabled ?? !named.disabled };
    const plan = isApt ? await planAptRepository(request, context) : await planDnfRepository(request);
    const { changes } = plan;
    if (changes.size === 0) return { result: true, comment: `Package repo '${name}' already configured` };
    if (context.test) {
      return { result: null, changes, comment: `Package repo '${name}' would be configured. ${TEST_CAVEAT}` };
    }
    await writePlan(plan);
    packages.noteRepositoryChange();
    try {
      if (isApt && named.refresh) await packages.refreshOnce({});
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      return { result: false, changes, comment: `Failed to configure repo '${name}': ${error.message}` };
    }
    return { result: true, changes, comment: `Configured package repo '${name}'` };
  },
});

const absent = defineState({
  lacks: { ppa: null, ppa_auth: null, copr: null, keyid: null, keyid_ppa: false, basedir: null },
  params: { name: singleLine },
  async apply({ name }, context) {
    const packages = packagesOf(context);
    const plan = await (packages.manager.tool === "apt" ? planAptRemoval : planDnfRemoval)(name);
    if (plan.changes.size === 0) return { result: true, comment: `Package repo ${name} is absent` };
    if (context.test)
      return { result: null, comment: `Package repo '${name}' will be removed. ${TEST_CAVEAT}` };
    await writePlan(plan);
    packages.noteRepositoryChange();
    return { result: true, changes: plan.changes, comment: `Removed repo ${name}` };
  },
});

export const states: StateModule = { managed, absent };
