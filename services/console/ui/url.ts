import { useEffect, useMemo, useState } from "preact/hooks";
import { navigate, useSearch } from "wouter-preact/use-browser-location";
import { PREFIX, type Query, withQuery } from "../api/request.ts";

/** A view's state is in its URL. Ids and other free text go in the query, where no character is special. */

export const BASE = `${PREFIX}/console`;

export const jobHref = (jid: string, host?: string): string => withQuery(`/jobs/${jid}`, { host });
export const hostHref = (id: string): string => withQuery("/fleet/host", { id });

export type Params = Readonly<Record<string, string | undefined>>;

/** The router's own hook would decode the query twice. */
export function useParams(): Params {
  const search = useSearch();
  return useMemo(() => Object.fromEntries(new URLSearchParams(search)), [search]);
}

/** With `isStep`, the browser's Back undoes the change. */
export function setParams(changes: Query, isStep = false): void {
  const query = { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes };
  navigate(withQuery(location.pathname, query), { replace: !isStep });
}

const TYPING_PAUSE_MS = 250;

/** The parameters, once the user has paused in typing. */
export function useSettledParams(): Params {
  const params = useParams();
  const [settled, setSettled] = useState(params);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(params), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [params]);
  return settled;
}
