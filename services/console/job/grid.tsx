import { memo } from "preact/compat";
import { useRef, useState } from "preact/hooks";
import { Glyph, Mark, toneOf, wordOf } from "../ui/marks.tsx";
import type { Host } from "./progress.ts";
import { useRows, useWidth } from "./use-rows.ts";

/** The roster. Only the rows in view exist, and it is one stop for the Tab key. */

export const GRID_ID = "roster";
const MAX_NAMED = 60;
/** In pixels, with the gap. */
const NAMED = { width: 148, height: 34 };
const BARE = { width: 24, height: 24 };
const ROWS_PER_PAGE = 10;

interface CellProps extends Host {
  readonly at: number;
  readonly total: number;
  readonly isNamed: boolean;
  readonly isOpen: boolean;
  readonly isActive: boolean;
}

const Cell = memo(({ id, outcome, at, total, isNamed, isOpen, isActive }: CellProps) => (
  // biome-ignore lint/a11y/useFocusableInteractive: the list keeps the focus, and names its active option
  <div
    id={`${GRID_ID}-${at}`}
    role="option"
    class={`cell ${toneOf(outcome)}${isActive ? " active" : ""}`}
    data-at={at}
    aria-label={`${id}: ${wordOf(outcome)}`}
    aria-selected={isOpen}
    aria-posinset={at + 1}
    aria-setsize={total}
  >
    <Glyph status={outcome} />
    {isNamed && <span>{id}</span>}
  </div>
));

function placeOf({ target }: Event): number | undefined {
  const at = target instanceof Element ? target.closest<HTMLElement>("[data-at]")?.dataset.at : undefined;
  return at === undefined ? undefined : Number(at);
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
  const columns = Math.max(Math.floor(useWidth(scroller) / size.width), 1);
  const rowCount = Math.ceil(hosts.length / columns);
  const rows = useRows(scroller, rowCount, size.height);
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

  const isActiveShown = shown.some(({ index }) => index === Math.floor(active / columns));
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
            <div
              key={index}
              role="presentation"
              class="grid-row"
              style={{
                top: `${index * size.height}px`,
                height: `${size.height}px`,
                gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
              }}
            >
              {hosts.slice(index * columns, (index + 1) * columns).map((host, column) => (
                <Cell
                  key={host.id}
                  {...host}
                  at={index * columns + column}
                  total={hosts.length}
                  isNamed={isNamed}
                  isOpen={host.id === open}
                  isActive={index * columns + column === active}
                />
              ))}
            </div>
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
