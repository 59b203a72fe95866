import type * as v from "valibot";
import { outputsSchema, type reasonsSchema } from "../../../libs/replies/index.ts";
import { type Reading, useRead } from "../api/cache.ts";
import { figure, some } from "../ui/format.ts";
import { Blank, Card, HostLinks, Loaded } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { jobHref, useParams } from "../ui/url.ts";
import type { Progress } from "./progress.ts";

/** Hosts in groups: by their output, and by why they are on or off the roster. */

export type Reasons = v.InferOutput<typeof reasonsSchema>;

export function Outputs({ job: { jid, closed, counts } }: { job: Progress }) {
  const { only } = useParams();
  const outputs = useRead(outputsSchema, `/jobs/${jid}/outputs`, {
    everyMs: !closed && 1000,
    isCostly: true,
    version: closed && counts,
  });
  const total = outputs.data?.total;
  return (
    <Card title="Output" aside={total ? <span class="quiet">{some(total, "group")}</span> : undefined}>
      <Loaded from={outputs}>
        {({ groups, total }) => {
          const shown = groups.filter(({ outcome }) => !only || outcome === only);
          if (shown.length === 0)
            return (
              <Blank
                title={groups.length > 0 ? "No output to show for this outcome" : "No host has finished yet"}
              />
            );
          return (
            <ul class="rows">
              {shown.map(({ outcome, excerpt, minions }) => (
                <li key={outcome + minions[0]}>
                  <div class="row-head">
                    <Mark status={outcome} />
                    <span class="quiet">{some(minions.length, "host")}</span>
                    <HostLinks ids={minions} hrefOf={(id) => jobHref(jid, id)} />
                  </div>
                  <pre>
                    <span class="excerpt">{excerpt || "(empty)"}</span>
                  </pre>
                </li>
              ))}
              {total > groups.length && (
                <li class="quiet">
                  {figure(total - groups.length)} smaller groups are left out. Their hosts are in the grid.
                </li>
              )}
            </ul>
          );
        }}
      </Loaded>
    </Card>
  );
}

export function Selection({ jid, reasons }: { jid: string; reasons: Reading<Reasons> }) {
  if (reasons.data?.groups.length === 0) return null;
  return (
    <Card title="Why these hosts">
      <Loaded from={reasons}>
        {({ groups }) => (
          <ul class="rows">
            {groups.map(({ selected, reason, minions }) => (
              <li key={minions[0]}>
                <div class="row-head">
                  <b>{selected === null ? "Undecided" : selected ? "Selected" : "Left out"}</b>
                  <span class="quiet">{some(minions.length, "host")}</span>
                  <HostLinks ids={minions} hrefOf={(id) => jobHref(jid, id)} />
                </div>
                <p class="prose quiet">{reason.replace(/^(not )?selected: |^undecided: /, "")}</p>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
