import { Link, Redirect } from "wouter-preact";
import { grainsSchema, highstateListSchema, presenceSchema } from "../../../libs/replies/index.ts";
import { useRead } from "../api/cache.ts";
import { withQuery } from "../api/request.ts";
import { useMay } from "../api/session.ts";
import { PERIODS, SelectField, startOf } from "../ui/fields.tsx";
import { Blank, Card, Facts, Loaded, PageHead, Time } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { momentsOf, PresenceStrip, type Stretches, Timeline } from "../ui/presence.tsx";
import { useParams } from "../ui/url.ts";
import { Drift, LastHighstate } from "./highstate.tsx";
import { JobList } from "./jobs.tsx";

const MAX_CHANGES = 12;
const MAX_GRAINS = 500;
const MAX_GRAIN_CHARACTERS = 300;

function NoRule({ runner }: { runner: string }) {
  return <Blank title="Not allowed">This takes a rule for {runner}.</Blank>;
}

function textOf(value: unknown, isInner = false): string {
  if (typeof value !== "object" || value === null) return String(value);
  const isList = Array.isArray(value);
  const items = Object.entries(value).map(([key, item]) => (isList ? "" : `${key}: `) + textOf(item, true));
  if (!isInner) return items.join(isList ? ", " : "\n");
  return isList ? `[${items.join(", ")}]` : `{${items.join(", ")}}`;
}

function Grains({ id }: { id: string }) {
  const read = useRead(grainsSchema, `/minions/${encodeURIComponent(id)}/grains`, { everyMs: 30_000 });
  return (
    <Loaded from={read}>
      {({ grains }) =>
        grains ? (
          <dl class="pairs">
            {Object.entries(grains)
              .sort(([a], [b]) => (a < b ? -1 : 1))
              .slice(0, MAX_GRAINS)
              .map(([name, value]) => {
                const text = textOf(value);
                return (
                  <div key={name}>
                    <dt>{name}</dt>
                    <dd class="prose">
                      {text.length > MAX_GRAIN_CHARACTERS ? `${text.slice(0, MAX_GRAIN_CHARACTERS)}…` : text}
                    </dd>
                  </div>
                );
              })}
          </dl>
        ) : (
          <Blank title="It has reported no grains" />
        )
      }
    </Loaded>
  );
}

function HostView({ id, from, stretches }: { id: string; from: string; stretches: Stretches }) {
  const { before } = useParams();
  const last = useRead(highstateListSchema, "/highstates", { query: { minion: id }, everyMs: 10_000 });
  const highstate = last.data?.highstates[0];
  const changes = momentsOf(stretches).reverse();
  const [latest] = changes;
  const period = (
    <SelectField
      name="period"
      label="Period"
      choices={{ "": PERIODS.day, hour: PERIODS.hour, week: PERIODS.week }}
    />
  );
  const [mayList, mayReadGrains] = [useMay("jobs.list_jobs"), useMay("cache.grains")];
  return (
    <>
      <Facts
        of={{
          Presence: <Mark status={latest?.status ?? "offline"} />,
          "Since (UTC)": latest && <Time at={latest.at} />,
          Reason: latest?.what,
          "Last highstate (UTC)": last.data && <LastHighstate of={highstate} />,
          Drift: last.data && <Drift of={highstate} />,
        }}
      />
      <Card title="Presence" aside={period}>
        {latest ? (
          <div class="card-body">
            <PresenceStrip stretches={stretches} from={Date.parse(from)} to={Date.now()} />
            <Timeline moments={changes.slice(0, MAX_CHANGES)} />
            {changes.length > MAX_CHANGES && <p class="quiet">These are the latest {MAX_CHANGES} changes.</p>}
          </div>
        ) : (
          <Blank title="No connection is on record" />
        )}
      </Card>
      <Card title="Jobs">
        {mayList ? (
          // The filter takes a glob, which an id must not pass for.
          <JobList
            query={{ minion: id.replace(/[*?[]/g, "[$&]"), before }}
            host={id}
            whenEmpty="None has had this host on its roster."
          />
        ) : (
          <NoRule runner="jobs.list_jobs" />
        )}
      </Card>
      <Card title="Grains">{mayReadGrains ? <Grains id={id} /> : <NoRule runner="cache.grains" />}</Card>
    </>
  );
}

function Host({ id }: { id: string }) {
  const from = startOf(useParams().period ?? "") ?? startOf("day") ?? "";
  const presence = useRead(presenceSchema, `/minions/${encodeURIComponent(id)}/presence`, {
    query: { from },
    everyMs: 3000,
  });
  return (
    <>
      <PageHead title={id} heading={<code>{id}</code>}>
        {presence.data && (
          <Link href={withQuery("/run", { target: id, type: "list" })} class="button">
            Run on this host…
          </Link>
        )}
      </PageHead>
      <Loaded from={presence}>{({ stretches }) => <HostView {...{ id, from, stretches }} />}</Loaded>
    </>
  );
}

export function HostPage() {
  const { id } = useParams();
  return id ? <Host key={id} id={id} /> : <Redirect to="/fleet" replace />;
}
