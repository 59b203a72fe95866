import type { ComponentChildren } from "preact";
import { figure } from "./format.ts";
import { setParams, useParams } from "./url.ts";

export interface Column<Row> {
  readonly label: string;
  readonly class?: string;
  cell(row: Row): ComponentChildren;
}

interface Props<Row> {
  readonly label: string;
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  keyOf(row: Row): string;
}

/** On a narrow screen each row is a stack of labelled lines. */
export function Table<Row>({ label, columns, rows, keyOf }: Props<Row>) {
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column.label} scope="col" class={column.class}>
              {column.label}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map((column) => (
              <td key={column.label} data-label={column.label} class={column.class}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

const PAGE_ROWS = 100;

function PageButton({ label, to }: { label: string; to: Record<string, string> | undefined }) {
  return (
    <button type="button" disabled={!to} onClick={() => to && setParams(to, true)}>
      {label}
    </button>
  );
}

/** The rows of the page that the URL names, and the buttons that lead to the others. */
export function usePage<Row>(all: readonly Row[]): [Row[], ComponentChildren] {
  const last = Math.max(Math.ceil(all.length / PAGE_ROWS), 1);
  const page = Math.min(Math.max(Number.parseInt(useParams().page ?? "", 10) || 1, 1), last);
  const start = (page - 1) * PAGE_ROWS;
  const rows = all.slice(start, start + PAGE_ROWS);
  const pager = last > 1 && (
    <div class="pager">
      <span>
        {figure(start + 1)}–{figure(start + rows.length)} of {figure(all.length)}
      </span>
      <PageButton label="Previous" to={page > 1 ? { page: String(page - 1) } : undefined} />
      <PageButton label="Next" to={page < last ? { page: String(page + 1) } : undefined} />
    </div>
  );
  return [rows, pager];
}

/** For a list that the API gives a page at a time. */
export function OlderPager({ next }: { next: string | null }) {
  const { before } = useParams();
  return next || before ? (
    <div class="pager">
      <PageButton label="Newest" to={before ? { before: "" } : undefined} />
      <PageButton label="Older" to={next ? { before: next } : undefined} />
    </div>
  ) : null;
}
