import { useLayoutEffect, useRef } from "preact/hooks";
import type * as v from "valibot";
import { liveOutputSchema, shownReturnSchema, shownStateSchema } from "../../../libs/replies/index.ts";
import { useRead } from "../api/cache.ts";
import { apiUrl } from "../api/request.ts";
import { duration, figure } from "../ui/format.ts";
import { Loaded } from "../ui/layout.tsx";
import { Mark, wordOf } from "../ui/marks.tsx";
import { runPath } from "./progress.ts";

type State = v.InferOutput<typeof shownStateSchema>;

interface Props {
  readonly jid: string;
  readonly host: string;
}

const LINE_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

function Diff({ text }: { text: string }) {
  // Neighbours of one kind share an element, so that a long diff makes few.
  const blocks = text.match(/^(.).*\n?(?:^\1.*\n?)*|\n/gm) ?? [];
  return (
    <pre class="diff">
      {blocks.map((block, at) => (
        <span key={at} class={/^(---|\+\+\+) *$/m.test(block) ? "hunk" : LINE_KINDS[block.charAt(0)]}>
          {block}
        </span>
      ))}
    </pre>
  );
}

function StateResult({ id, fun, name, sls, outcome, comment, duration_ms, diff, changes }: State) {
  return (
    <details class="state" open={outcome !== "unchanged"}>
      <summary>
        <Mark status={outcome} /> <b>{id}</b> <code class="quiet">{fun}</code>
      </summary>
      <p class="quiet">
        {[name !== id && name, sls && `in ${sls}`, duration(duration_ms)].filter(Boolean).join(" · ")}
      </p>
      {comment && <p class="prose">{comment}</p>}
      {diff && <Diff text={diff} />}
      {changes && <pre>{changes}</pre>}
    </details>
  );
}

/** It scrolls, so the keyboard must be able to reach it. */
function Output({ label, text, followsEnd }: { label: string; text: string; followsEnd?: boolean }) {
  const element = useRef<HTMLElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (followsEnd && isAtEnd.current) element.current?.scrollTo(0, element.current.scrollHeight);
  }, [text, followsEnd]);
  return (
    <section
      ref={element}
      class="output"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
      }}
    >
      <pre>{text}</pre>
    </section>
  );
}

export function Returned({ jid, host }: Props) {
  const returned = useRead(shownReturnSchema, `${runPath(jid, host)}/return`, { isFinal: true });
  return (
    <>
      <div class="row-head">
        <h3>Return</h3>
        <a class="end" href={apiUrl(runPath(jid, host))} download={`${jid}-${host}.json`}>
          Download
        </a>
      </div>
      <Loaded from={returned}>
        {({ text, states, state_counts: counts, is_cut }) => (
          <>
            {is_cut && <p class="notice silent">This is part of a large return. Download has all of it.</p>}
            {text !== null && <Output label="Return" text={text || "(empty)"} />}
            {states.length > 0 && (
              <div>
                <p class="marks state-counts">
                  {shownStateSchema.entries.outcome.options
                    .filter((outcome) => counts[outcome])
                    .map((outcome) => (
                      <Mark key={outcome} status={outcome}>
                        {figure(counts[outcome] ?? 0)} {wordOf(outcome).toLowerCase()}
                      </Mark>
                    ))}
                </p>
                {states.map((state, at) => (
                  <StateResult key={at} {...state} />
                ))}
              </div>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

/** For a host that was lost, this is the last that was heard of it. */
export function Streamed({ jid, host, isLive }: Props & { isLive: boolean }) {
  const { data } = useRead(liveOutputSchema, `${runPath(jid, host)}/output`, { everyMs: isLive && 500 });
  if (!data?.text) return isLive ? <p class="quiet">It has printed nothing yet.</p> : null;
  return (
    <>
      <h3>Output so far</h3>
      <Output label="Output so far" text={data.is_cut ? `[…]\n${data.text}` : data.text} followsEnd />
    </>
  );
}
