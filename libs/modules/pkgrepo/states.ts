import { defineState, ExecutionError, type StateModule } from "../../execution/index.ts";
import { singleLine } from "../../host/files/index.ts";
import { ignoringForeign, packagesOf } from "../common/packages.ts";
import {
  carryOut,
  fetchLists,
  foreignRepositoryParams,
  planRemoval,
  planRepository,
  removalParams,
  repositoryParams,
} from "../common/repositories/index.ts";

const TEST_CAVEAT =
  "This may cause pkg states to behave differently than stated if this action is repeated without test=True, " +
  "due to the differences in the configured repositories.";

const managed = defineState({
  doc: "Configures a repository, named by its whole line or as a PPA for apt, and by its id for the other tools.",
  params: { name: singleLine, ...repositoryParams },
  lacks: { copr: null, repo: null, keydir: null, root: null },
  // Salt writes any further argument into a dnf repository's file.
  strict: (name) => !/^(deb(-src)?\s|ppa:)/.test(name),
  async apply(named, context) {
    const { name } = named;
    const packages = packagesOf(context);
    const plan = await planRepository(named, packages, context);
    const { changes } = plan;
    if (changes.size === 0) return { result: true, comment: `Package repo '${name}' already configured` };
    if (context.test) {
      return { result: null, changes, comment: `Package repo '${name}' would be configured. ${TEST_CAVEAT}` };
    }
    await carryOut(plan, packages);
    try {
      await fetchLists(named, packages);
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      return { result: false, changes, comment: `Failed to configure repo '${name}': ${error.message}` };
    }
    return { result: true, changes, comment: `Configured package repo '${name}'` };
  },
});

const absent = defineState({
  doc: "Removes a repository and, with keyid, its key from those that apt trusts.",
  params: { name: singleLine, ...removalParams },
  lacks: { copr: null, keyid_ppa: false, basedir: null, root: null },
  async apply(named, context) {
    const { name } = named;
    const packages = packagesOf(context);
    const plan = await planRemoval(named, packages, context);
    if (plan.changes.size === 0) return { result: true, comment: `Package repo ${name} is absent` };
    if (context.test)
      return { result: null, comment: `Package repo '${name}' will be removed. ${TEST_CAVEAT}` };
    await carryOut(plan, packages);
    return { result: true, changes: plan.changes, comment: `Removed repo ${name}` };
  },
});

export const states: StateModule = { managed: ignoringForeign(managed, foreignRepositoryParams), absent };
