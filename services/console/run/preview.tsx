import type * as v from "valibot";
import type { surveySchema } from "../../../libs/replies/index.ts";
import type { Reading } from "../api/cache.ts";
import { figure, some } from "../ui/format.ts";
import { Blank, Card, HostLinks, Loaded } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { hostHref } from "../ui/url.ts";

export type Survey = v.InferOutput<typeof surveySchema>;

export const sizeOf = ({ connected, offline }: Survey): number => connected.length + offline.length;

function Groups({ survey }: { survey: Survey }) {
  const { connected, offline, unknown, undecided } = survey;
  const groups = [
    { status: "connected", word: "connected", ids: connected, note: "" },
    {
      status: "offline",
      word: "offline",
      ids: offline.map(({ minion }) => minion),
      note: offline.length === 1 ? offline[0]?.evidence : "",
    },
    ...undecided.map(({ reason, minions }) => {
      return {
        status: "no_response",
        word: "undecided",
        ids: minions,
        note: `Left off the roster: ${reason}.`,
      } as const;
    }),
    { status: "unknown_minion", word: "unknown", ids: unknown, note: "Named in a list, but not accepted." },
  ] as const;
  const present = groups.filter(({ ids }) => ids.length > 0);
  if (present.length === 0) return <Blank title="No host matches" />;
  return (
    <ul class="rows">
      {present.map(({ status, word, ids, note }) => (
        <li key={word + note}>
          <Mark status={status}>
            {figure(ids.length)} {word}
          </Mark>
          <HostLinks ids={ids} {...(word !== "unknown" && { hrefOf: hostHref })} />
          {note && <p class="quiet">{note}</p>}
        </li>
      ))}
    </ul>
  );
}

export function Preview({ survey, hasTarget }: { survey: Reading<Survey>; hasTarget: boolean }) {
  const count = <span role="status">{survey.data && some(sizeOf(survey.data), "host")}</span>;
  return (
    <Card title="Who matches" aside={count}>
      {hasTarget ? (
        <Loaded from={survey}>{(data) => <Groups survey={data} />}</Loaded>
      ) : (
        <Blank title="No target yet">The hosts that it selects appear here as you type.</Blank>
      )}
    </Card>
  );
}
