import { useMemo } from "preact/hooks";
import type * as v from "valibot";
import { Link } from "wouter-preact";
import { grainTableSchema, highstateListSchema, surveySchema } from "../../../libs/replies/index.ts";
import { useRead } from "../api/cache.ts";
import { withQuery } from "../api/request.ts";
import { useMay } from "../api/session.ts";
import { Filters, SelectField, TargetFields, TextField, targetIn } from "../ui/fields.tsx";
import { figure, some } from "../ui/format.ts";
import { Blank, Card, HostLinks, Loaded, PageHead, Problem } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { type Column, Table, usePage } from "../ui/table.tsx";
import { hostHref, useSettledParams } from "../ui/url.ts";
import { Drift, type Highstate, hasDrifted, LastHighstate } from "./highstate.tsx";

const USUAL_GRAINS = "osfinger, roles";

interface Host {
  readonly id: string;
  /** Present when it is offline. */
  readonly evidence?: string;
  readonly highstate: Highstate | undefined;
}

const isOffline = (host: Host): boolean => host.evidence !== undefined;
const isDrifted = (host: Host): boolean => host.highstate !== undefined && hasDrifted(host.highstate);
const SHOWN = new Map([
  ["offline", isOffline],
  ["drifted", isDrifted],
  ["connected", (host: Host) => !isOffline(host)],
]);

/** Grains are asked for only for the hosts on the page. */
function useGrainColumns(hosts: readonly Host[], list: string): [Column<Host>[], Error | null] {
  const names = useMay("cache.grains") ? [...new Set(list.split(/[\s,]+/).filter(Boolean))] : [];
  const { data, isStale, error } = useRead(grainTableSchema, "/grains", {
    body: { minions: hosts.map(({ id }) => id), names },
    enabled: hosts.length > 0 && names.length > 0,
    everyMs: 30_000,
  });
  const values = new Map(isStale ? [] : data?.minions.map(({ minion, values }) => [minion, values]));
  return [names.map((label, at) => ({ label, cell: ({ id }) => values.get(id)?.[at] })), error];
}

function Hosts({ survey }: { survey: v.InferOutput<typeof surveySchema> }) {
  const { show = "", grains = USUAL_GRAINS } = useSettledParams();
  const last = useRead(highstateListSchema, "/highstates", { everyMs: 10_000, isCostly: true });
  const all = useMemo(() => {
    const highstates = new Map(last.data?.highstates.map((each) => [each.minion, each]));
    return [...survey.connected.map((minion) => ({ minion })), ...survey.offline]
      .map(({ minion: id, ...rest }): Host => ({ id, ...rest, highstate: highstates.get(id) }))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  }, [survey, last.data]);
  const [rows, pager] = usePage(all.filter(SHOWN.get(show) ?? (() => true)));
  const [grainColumns, grainError] = useGrainColumns(rows, grains);
  const columns: Column<Host>[] = [
    {
      label: "Host",
      class: "lead",
      cell: ({ id }) => (
        <Link href={hostHref(id)}>
          <code>{id}</code>
        </Link>
      ),
    },
    {
      label: "Presence",
      cell: ({ evidence }) =>
        evidence === undefined ? (
          <Mark status="connected" />
        ) : (
          <div>
            <Mark status="offline" /> <span class="quiet">{evidence.replace(/^offline /, "")}</span>
          </div>
        ),
    },
    ...grainColumns,
    {
      label: "Last highstate",
      class: "tight",
      cell: ({ highstate }) => last.data && <LastHighstate of={highstate} />,
    },
    { label: "Drift", cell: ({ highstate }) => last.data && <Drift of={highstate} /> },
  ];
  const drifted = all.filter(isDrifted).length;
  const counts = (
    <span class="marks">
      <Mark status="connected">{figure(survey.connected.length)} connected</Mark>
      {survey.offline.length > 0 && <Mark status="offline">{figure(survey.offline.length)} offline</Mark>}
      {drifted > 0 && <Mark status="would_change">{figure(drifted)} drifted</Mark>}
    </span>
  );
  return (
    <>
      <Problem error={last.error ?? grainError} />
      {survey.undecided.map(({ reason, minions }) => (
        <div key={reason} class="notice silent">
          The target is undecided for {some(minions.length, "host")}: {reason}.
          <HostLinks ids={minions} hrefOf={hostHref} />
        </div>
      ))}
      <Card title={some(all.length, "host")} aside={all.length > 0 && counts}>
        {rows.length === 0 ? (
          <Blank title="No hosts">
            None that you may see passes these filters. A host joins once its key is accepted.
          </Blank>
        ) : (
          <Table label="Hosts" columns={columns} rows={rows} keyOf={({ id }) => id} />
        )}
        {pager}
      </Card>
    </>
  );
}

export function FleetPage() {
  const params = useSettledParams();
  const survey = useRead(surveySchema, "/fleet", {
    query: params.target?.trim() ? targetIn(params) : {},
    everyMs: 3000,
    isCostly: true,
  });
  return (
    <>
      <PageHead title="Fleet">
        {params.target && (
          <Link href={withQuery("/run", { target: params.target, type: params.type })} class="button">
            Run on this target…
          </Link>
        )}
      </PageHead>
      <Filters>
        <TargetFields />
        <SelectField
          name="show"
          label="Show"
          choices={{ "": "All hosts", connected: "Connected", offline: "Offline", drifted: "Drifted" }}
        />
        {useMay("cache.grains") && <TextField name="grains" label="Grains" placeholder={USUAL_GRAINS} />}
      </Filters>
      <Loaded from={survey}>{(data) => <Hosts survey={data} />}</Loaded>
    </>
  );
}
