import type * as v from "valibot";
import { Link } from "wouter-preact";
import type { highstateListSchema } from "../../../libs/replies/index.ts";
import { figure } from "../ui/format.ts";
import { Time } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { jobHref } from "../ui/url.ts";

export type Highstate = v.InferOutput<typeof highstateListSchema>["highstates"][number];

/** Its last highstate failed, or found in test mode that something would change. */
export const hasDrifted = ({ outcome, would_change }: Highstate): boolean =>
  outcome !== "succeeded" || would_change > 0;

export function Drift({ of }: { of: Highstate | undefined }) {
  if (!of) return <span class="quiet">Not known</span>;
  const { outcome, failed, would_change, changed } = of;
  if (!hasDrifted(of))
    return <Mark status="unchanged">In line{changed > 0 && `, ${figure(changed)} changed`}</Mark>;
  return (
    <span class="marks">
      {failed > 0 && <Mark status="failed">{figure(failed)} failed</Mark>}
      {failed === 0 && outcome !== "succeeded" && <Mark status={outcome} />}
      {would_change > 0 && <Mark status="would_change">{figure(would_change)} would change</Mark>}
    </span>
  );
}

export function LastHighstate({ of }: { of: Highstate | undefined }) {
  if (!of) return <span class="quiet">None</span>;
  return (
    <Link href={jobHref(of.jid, of.minion)}>
      <Time at={of.published_at} />
    </Link>
  );
}
