import { memo } from "preact/compat";
import { useMemo, useRef, useState } from "preact/hooks";
import { Glyph, Mark, pathOf, toneOf, wordOf } from "../ui/marks.tsx";
import type { Host } from "./progress.ts";
import { useRows, useWidth } from "./use-rows.ts";

/** The roster. Only the rows in view exist, and it is one stop for the Tab key. */

export const GRID_ID = "roster";
const MAX_NAMED = 60;
/** In pixels, with the gap. */
const NAMED = { width: 148, height: 34 };
const BARE = { width: 24, height: 24 };
const ROWS_PER_PAGE = 10;
const GLYPH_SIZE = 16;

interface RowProps {
  readonly hosts: readonly Host[];
  readonly index: number;
  readonly columns: number;
  /** The grid's. */
  readonly width: number;
  readonly total: number;
  readonly open: string | undefined;
  /** The place of the keyboard's cursor, if that is in this row. */
  readonly active: number | undefined;
}

/** One drawing for a whole row, since a thousand small ones take several frames. */
function Glyphs({ hosts, pitch }: { hosts: readonly Host[]; pitch: number }) {
  const paths = new Map<Host["outcome"], string>();
  for (const [column, { outcome }] of hosts.entries()) {
    const path = pathOf(
      outcome,
      Math.round((column + 0.5) * pitch - GLYPH_SIZE / 2),
      (BARE.height - GLYPH_SIZE) / 2,
    );
    paths.set(outcome, (paths.get(outcome) ?? "") + path);
  }
  return (
    <svg class="glyph" aria-hidden="true">
      {Array.from(paths, ([outcome, path]) => (
        <path key={outcome} class={toneOf(outcome)} d={path} />
      ))}
    </svg>
  );
}

const Row = memo(({ hosts, index, columns, width, total, open, active }: RowProps) => {
  const isNamed = total <= MAX_NAMED;
  const { height } = isNamed ? NAMED : BARE;
  const gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
  return (
    <div
      role="presentation"
      class="grid-row"
      style={{ top: `${index * height}px`, height: `${height}px`, gridTemplateColumns }}
    >
      {hosts.map(({ id, outcome }, column) => {
        const at = index * columns + column;
        return (
          // biome-ignore lint/a11y/useFocusableInteractive: the list keeps the focus, and names its active option
          <div
            key={id}
            id={`${GRID_ID}-${at}`}
            role="option"
            class={`cell ${toneOf(outcome)}${at === active ? " active" : ""}`}
            aria-label={`${id}: ${wordOf(outcome)}`}
            aria-selected={id === open}
            aria-posinset={at + 1}
            aria-setsize={total}
          >
            {isNamed && <Glyph status={outcome} />}
            {isNamed && <span>{id}</span>}
          </div>
        );
      })}
      {!isNamed && <Glyphs hosts={hosts} pitch={width / columns} />}
    </div>
  );
});

function placeOf({ target }: Event): number | undefined {
  const place = target instanceof Element ? target.closest(".cell")?.ariaPosInSet : undefined;
  return place ? Number(place) - 1 : undefined;
}

interface Props {
  readonly hosts: readonly Host[];
  readonly open: string | undefined;
  onOpen(id: string): void;
}

export function Grid({ hosts, open, onOpen }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const isNamed = hosts.length <= MAX_NAMED;
  const size = isNamed ? NAMED : BARE;
  const width = useWidth(scroller);
  const columns = Math.max(Math.floor(width / size.width), 1);
  const rowCount = Math.ceil(hosts.length / columns);
  const rows = useRows(scroller, rowCount, size.height);
  const byRow = useMemo(
    () => Array.from({ length: rowCount }, (_, index) => hosts.slice(index * columns, (index + 1) * columns)),
    [hosts, rowCount, columns],
  );
  const [cursor, setCursor] = useState(0);
  const [pointed, setPointed] = useState<number>();
  const active = Math.min(cursor, hosts.length - 1);
  const shown = rows.getVirtualItems();
  const described = hosts[pointed ?? -1];

  function choose(at: number | undefined): void {
    const host = hosts[at ?? -1];
    if (at === undefined || !host) return;
    setCursor(at);
    onOpen(host.id);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const steps: Record<string, number> = {
      ...{ ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns },
      ...{ PageUp: -columns * ROWS_PER_PAGE, PageDown: columns * ROWS_PER_PAGE },
      ...{ Home: -hosts.length, End: hosts.length, Enter: 0, " ": 0 },
    };
    const step = steps[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = Math.min(Math.max(active + step, 0), hosts.length - 1);
    setCursor(next);
    setPointed(next);
    rows.scrollToIndex(Math.floor(next / columns));
    if (step === 0) choose(next);
  }

  const activeRow = Math.floor(active / columns);
  const isActiveShown = shown.some(({ index }) => index === activeRow);
  return (
    <>
      <div
        ref={scroller}
        id={GRID_ID}
        class={isNamed ? "grid named" : "grid"}
        role="listbox"
        tabIndex={0}
        aria-label="Hosts"
        aria-activedescendant={isActiveShown ? `${GRID_ID}-${active}` : undefined}
        onKeyDown={onKeyDown}
        onClick={(event) => choose(placeOf(event))}
        onPointerMove={(event) => setPointed(placeOf(event) ?? pointed)}
        onPointerLeave={() => setPointed(undefined)}
      >
        <div role="presentation" style={{ height: `${rowCount * size.height}px` }}>
          {shown.map(({ index }) => (
            <Row
              key={index}
              {...{ index, columns, width, open }}
              hosts={byRow[index] ?? []}
              total={hosts.length}
              active={index === activeRow ? active : undefined}
            />
          ))}
        </div>
      </div>
      <p class="grid-caption" aria-hidden="true">
        {described ? (
          <>
            <code>{described.id}</code> <Mark status={described.outcome} />
          </>
        ) : (
          "Choose a host for its return or its evidence."
        )}
      </p>
    </>
  );
}
