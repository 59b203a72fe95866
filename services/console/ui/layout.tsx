import type { ComponentChildren } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { Reading } from "../api/cache.ts";
import { ApiError } from "../api/request.ts";
import { clockTime, figure } from "./format.ts";

interface Parent {
  readonly children?: ComponentChildren;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Brine`;
  }, [title]);
}

/** Its children stand beside the heading. */
export function PageHead({
  title,
  heading,
  children,
}: Parent & { title: string; heading?: ComponentChildren }) {
  useTitle(title);
  return (
    <div class="page-head">
      <h1>{heading ?? title}</h1>
      <div class="actions">{children}</div>
    </div>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Blank({ title, children }: Parent & { title: string }) {
  return (
    <div class="blank" role="status">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Problem({ error }: { error: Error | null | undefined }) {
  return error ? (
    <p class="notice bad" role="alert">
      {error.message}
    </p>
  ) : null;
}

const TITLES: Record<number, string> = { 400: "That can't be used", 403: "Not allowed", 404: "Not found" };

export function Failure({ error, retry }: { error: Error; retry(): void }) {
  const title = error instanceof ApiError ? TITLES[error.status] : undefined;
  return (
    <div class="blank" role="alert">
      <strong>{title ?? "That failed"}</strong>
      <p>{error.message}</p>
      {!title && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** Shows what was read, or else why there is nothing to show. */
export function Loaded<T>({ from, children }: { from: Reading<T>; children(data: T): ComponentChildren }) {
  if (from.error) return <Failure error={from.error} retry={from.retry} />;
  if (from.data === undefined)
    return (
      <div class="blank loading" role="status">
        {from.isWaiting ? "Waiting for the server…" : "Loading…"}
      </div>
    );
  return (
    <>
      {from.warning && <p class="notice silent">{from.warning}</p>}
      {children(from.data)}
    </>
  );
}

export function Time({ at }: { at: string | null }) {
  return at ? <time dateTime={at}>{clockTime(at)}</time> : null;
}

/** A fingerprint in the text breaks only between whole groups, so that it is easy to compare. */
export const breakable = (text: string): ComponentChildren =>
  text.split(/((?:[\da-f]{2}:){4})/).map((part, at) => [part, at % 2 === 1 && <wbr key={at} />]);

/** Pairs with no value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

const FIRST_HOSTS = 8;
const MORE_HOSTS = 200;

/** The first few, and further ones on request. */
export function HostLinks({ ids, hrefOf }: { ids: readonly string[]; hrefOf?(id: string): string }) {
  const [limit, setLimit] = useState(FIRST_HOSTS);
  return (
    <ul class="host-links">
      {ids.slice(0, limit).map((id) => (
        <li key={id}>{hrefOf ? <Link href={hrefOf(id)}>{id}</Link> : <span>{id}</span>}</li>
      ))}
      {ids.length > limit && (
        <li>
          <button type="button" class="link" onClick={() => setLimit(limit + MORE_HOSTS)}>
            and {figure(ids.length - limit)} more
          </button>
        </li>
      )}
    </ul>
  );
}
