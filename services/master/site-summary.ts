import type { SiteSummary } from "../../libs/execution/index.ts";
import { fileRootsOf, RootsError } from "../../libs/roots/index.ts";
import { summarize } from "../../libs/site/index.ts";
import type { Term } from "./term.ts";

/** It never waits for git, and no fault of the roots may hold up a job that needs none of their files. */
export function siteSummaryOf({ config }: Term, saltenv = "base"): SiteSummary | undefined {
  try {
    return summarize(fileRootsOf(config.lastGood.opts).lastKnown(saltenv), saltenv);
  } catch (error) {
    if (error instanceof RootsError) return undefined;
    throw error;
  }
}
