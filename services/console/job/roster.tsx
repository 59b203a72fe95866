import { useMemo } from "preact/hooks";
import { VERBATIM } from "../ui/fields.tsx";
import { figure, some } from "../ui/format.ts";
import { Blank, Card } from "../ui/layout.tsx";
import { CountBar, Glyph, presentIn, toneOf, wordOf } from "../ui/marks.tsx";
import { setParams, useParams } from "../ui/url.ts";
import { Grid } from "./grid.tsx";
import type { Host, Progress } from "./progress.ts";

const openHost = (host: string): void => setParams({ host }, true);

export function Roster({ job: { counts }, hosts }: { job: Progress; hosts: readonly Host[] }) {
  const { only, find = "", host } = useParams();
  const sought = find.trim();
  const shown = useMemo(
    () => hosts.filter(({ id, outcome }) => (!only || outcome === only) && id.includes(sought)),
    [hosts, only, sought],
  );
  const search = (
    <input
      type="search"
      aria-label="Find a host"
      placeholder="Find a host"
      value={find}
      onInput={(event) => setParams({ find: event.currentTarget.value })}
      onKeyDown={({ key }) => key === "Enter" && sought && openHost(shown[0]?.id ?? sought)}
      {...VERBATIM}
    />
  );
  return (
    <Card title={some(hosts.length, "host")} aside={search}>
      <div class="card-body">
        <CountBar counts={counts} />
        <div class="chips">
          {presentIn(counts).map(([outcome, count]) => (
            <button
              key={outcome}
              type="button"
              class={`chip ${toneOf(outcome)}`}
              aria-pressed={only === outcome}
              onClick={() => setParams({ only: only === outcome ? "" : outcome })}
            >
              <Glyph status={outcome} />
              <b>{figure(count)}</b> {wordOf(outcome)}
            </button>
          ))}
          {only && (
            <button type="button" class="link" onClick={() => setParams({ only: "" })}>
              Show all
            </button>
          )}
        </div>
        {shown.length > 0 ? (
          <Grid hosts={shown} open={host} onOpen={openHost} />
        ) : (
          <Blank title="No such host on the roster">
            {sought && (
              <button type="button" class="link" onClick={() => openHost(sought)}>
                Ask about {sought}
              </button>
            )}
          </Blank>
        )}
      </div>
    </Card>
  );
}
