import type { Catalog } from "../../execution/index.ts";
import { type Chunk, NO_FUNCTION } from "../compile/chunks.ts";
import { describeState } from "../compile/high-data.ts";
import { UNDECLARED } from "../error-marks.ts";

/** Why the catalog has no function for this state. */
export function describeAbsence(chunk: Chunk, { site }: Catalog): string {
  const { module, fun, origin } = chunk;
  if (fun === NO_FUNCTION) {
    return `${UNDECLARED} '${module}' of ${describeState(chunk)}. If it is an argument, indent it and start it with '- '.`;
  }
  const full = `${module}.${fun}`;
  const absence = origin.sls
    ? `State '${full}' was not found in SLS '${origin.sls}'`
    : `Specified state '${full}' was not found`;
  const why = site?.whyAbsent("states", full);
  return `${absence}\nReason: '${full}' is not available. It is used by ${describeState(chunk)}.${why ? ` ${why}` : ""}`;
}
