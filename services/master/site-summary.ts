import { perTurn } from "../../libs/async/index.ts";
import type { SiteSummary } from "../../libs/execution/index.ts";
import { fileRootsOf, RootsError, type ServedRoots } from "../../libs/roots/index.ts";
import { summarize } from "../../libs/site/index.ts";
import type { Term } from "./term.ts";

const summariesOf = perTurn((term: Term) => perTurn((saltenv: string) => readSummary(term, saltenv)));

/** It never waits for git, so that no job which needs none of its files is held up. */
export function siteSummaryOf(term: Term, saltenv = "base"): SiteSummary | undefined {
  return summariesOf(term)(saltenv);
}

function readSummary(term: Term, saltenv: string): SiteSummary | undefined {
  const tree = rootsOf(term)?.lastKnown(saltenv);
  return tree && summarize(tree, saltenv);
}

/** Waits for the first checkout, so that a minion doesn't report its grains without the site's. */
export async function firstSiteSummaryOf(term: Term, saltenv = "base"): Promise<SiteSummary | undefined> {
  await rootsOf(term)?.lastTried(saltenv);
  return readSummary(term, saltenv);
}

function rootsOf({ config }: Term): ServedRoots | undefined {
  try {
    return fileRootsOf(config.lastGood.opts);
  } catch (error) {
    if (error instanceof RootsError) return undefined;
    throw error;
  }
}
