import type * as v from "valibot";
import { auditSchema } from "../../../libs/replies/index.ts";
import { useRead } from "../api/cache.ts";
import { Filters, PeriodFields, periodIn, SelectField, TextField } from "../ui/fields.tsx";
import { figure, userOf } from "../ui/format.ts";
import { Blank, breakable, Loaded, PageHead, Time } from "../ui/layout.tsx";
import { Mark } from "../ui/marks.tsx";
import { type Column, OlderPager, Table } from "../ui/table.tsx";
import { useSettledParams } from "../ui/url.ts";

const COLUMNS: Column<v.InferOutput<typeof auditSchema>["records"][number]>[] = [
  {
    label: "Action",
    class: "lead tight",
    cell: ({ action, count }) => <code>{count > 1 ? `${action} × ${figure(count)}` : action}</code>,
  },
  {
    label: "Result",
    class: "tight",
    cell: ({ allowed }) => (
      <Mark status={allowed ? "succeeded" : "failed"}>{allowed ? "Allowed" : "Refused"}</Mark>
    ),
  },
  { label: "User", class: "name", cell: userOf },
  { label: "Subject", class: "name", cell: ({ subject }) => subject && <code>{subject}</code> },
  {
    label: "Detail",
    class: "quiet small",
    cell: ({ detail, via, source }) =>
      breakable([detail, via && `via ${via}`, source && `from ${source}`].filter(Boolean).join(" · ")),
  },
  { label: "Time (UTC)", class: "tight", cell: ({ at }) => <Time at={at} /> },
];

export function AuditPage() {
  const params = useSettledParams();
  const { user, action, subject, allowed, before } = params;
  const trail = useRead(auditSchema, "/audit", {
    query: { user, action, subject, allowed, before, ...periodIn(params) },
    everyMs: 5000,
    isCostly: true,
  });
  return (
    <>
      <PageHead title="Audit" />
      <Filters>
        <TextField name="action" label="Action" placeholder="key.*" />
        <TextField name="user" label="User" />
        <TextField name="subject" label="Subject" />
        <SelectField
          name="allowed"
          label="Result"
          choices={{ "": "Any result", true: "Allowed", false: "Refused" }}
        />
        <PeriodFields />
      </Filters>
      <div class="card">
        <Loaded from={trail}>
          {({ records, next }) => (
            <>
              {records.length === 0 ? (
                <Blank title="No records">
                  None passes these filters. A name must match whole, or as a glob.
                </Blank>
              ) : (
                <Table label="Audit trail" columns={COLUMNS} rows={records} keyOf={({ id }) => id} />
              )}
              <OlderPager next={next} />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
