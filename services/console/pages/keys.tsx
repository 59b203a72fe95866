import { useState } from "preact/hooks";
import type * as v from "valibot";
import { keyChangeSchema, keyListSchema } from "../../../libs/replies/index.ts";
import { useOrder, useRead } from "../api/cache.ts";
import { request } from "../api/request.ts";
import { useSession } from "../api/session.ts";
import { Confirm } from "../ui/confirm.tsx";
import { Filters, SelectField, TextField } from "../ui/fields.tsx";
import { some } from "../ui/format.ts";
import { Blank, breakable, Card, Facts, Loaded, PageHead } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { type Column, Table, usePage } from "../ui/table.tsx";
import { useParams } from "../ui/url.ts";

type Listing = v.InferOutput<typeof keyListSchema>;
type Key = Listing["keys"][number];

/** Those that wait for a decision come first. */
const STATES = {
  unaccepted: "Unaccepted",
  denied: "Denied",
  accepted: "Accepted",
  rejected: "Rejected",
} as const;
const MARKS = {
  unaccepted: "no_response",
  denied: "lost",
  accepted: "succeeded",
  rejected: "failed",
} as const;
const ACTIONS = {
  accept: { verb: "Accept", result: "accepted" },
  reject: { verb: "Reject", result: "rejected" },
} as const;

interface Decision {
  readonly chosen: Key;
  readonly action: keyof typeof ACTIONS;
}

function Decide({ chosen: { minion, state, fingerprint }, action, onClose }: Decision & { onClose(): void }) {
  const { verb } = ACTIONS[action];
  const order = useOrder(() =>
    request(keyChangeSchema, `/keys/${encodeURIComponent(minion)}/${action}`, { body: { fingerprint } }),
  );
  return (
    <Confirm
      title={`${verb} the key of ${minion}?`}
      verb={`${verb} this key`}
      isDangerous={action === "reject"}
      order={order}
      onConfirm={() => order.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      <p>
        {action === "accept"
          ? "Compare this fingerprint with the one that brine-minion join printed on the host."
          : "Only the key with this fingerprint is rejected."}
      </p>
      <pre>{breakable(fingerprint)}</pre>
      {action === "accept" && state === "denied" && (
        <p class="notice silent">Another key holds this id. Accept this one only if the host was rebuilt.</p>
      )}
      {action === "reject" && state === "accepted" && (
        <p class="notice silent">The host will be disconnected.</p>
      )}
    </Confirm>
  );
}

function Keys({ keys, master_fingerprint }: Listing) {
  const { state, find = "" } = useParams();
  const { runners } = useSession();
  const [decision, setDecision] = useState<Decision>();
  const sought = find.trim();
  const digits = sought.replaceAll(":", "").toLowerCase();
  const isSought = ({ minion, fingerprint }: Key): boolean =>
    minion.includes(sought) || (digits.length >= 6 && fingerprint.replaceAll(":", "").startsWith(digits));
  const shown = Object.keys(STATES)
    .filter((each) => !state || each === state)
    .flatMap((each) => keys.filter((key) => key.state === each && isSought(key)));
  const [rows, pager] = usePage(shown);
  const actions = (["accept", "reject"] as const).filter((action) => runners.includes(`key.${action}`));
  const buttons = (key: Key) => (
    <div class="actions">
      {actions
        .filter((action) => ACTIONS[action].result !== key.state)
        .map((action) => (
          <button
            key={action}
            type="button"
            aria-label={`${ACTIONS[action].verb} ${key.minion}`}
            onClick={() => setDecision({ chosen: key, action })}
          >
            {ACTIONS[action].verb}
          </button>
        ))}
    </div>
  );
  const columns: Column<Key>[] = [
    { label: "Host", class: "lead", cell: ({ minion }) => <code>{minion}</code> },
    {
      label: "State",
      class: "tight",
      cell: (key) => <Mark status={MARKS[key.state]}>{STATES[key.state]}</Mark>,
    },
    {
      label: "Fingerprint",
      cell: ({ fingerprint }) => <code class="quiet small">{breakable(fingerprint)}</code>,
    },
    ...(actions.length > 0 ? [{ label: "Change", class: "tight right", cell: buttons }] : []),
  ];
  return (
    <>
      <Filters>
        <TextField name="find" label="Host or fingerprint" isWide />
        <SelectField name="state" label="State" choices={{ "": "Any state", ...STATES }} />
      </Filters>
      <Card title={some(shown.length, "key")}>
        {rows.length === 0 ? (
          <Blank title="No keys">
            {keys.length > 0
              ? "None passes these filters."
              : "A host offers its key when it runs brine-minion join."}
          </Blank>
        ) : (
          <Table label="Keys" columns={columns} rows={rows} keyOf={(key) => key.minion + key.fingerprint} />
        )}
        {pager}
      </Card>
      <Facts
        of={{
          "The master's fingerprint": master_fingerprint && (
            <code class="small">{breakable(master_fingerprint)}</code>
          ),
        }}
      />
      {decision && <Decide {...decision} onClose={() => setDecision(undefined)} />}
    </>
  );
}

export function KeysPage() {
  const listing = useRead(keyListSchema, "/keys", { everyMs: 3000, isCostly: true });
  return (
    <>
      <PageHead title="Keys" />
      <Loaded from={listing}>{(data) => <Keys {...data} />}</Loaded>
    </>
  );
}
