import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useMutation,
  useQuery,
} from "@tanstack/preact-query";
import { useEffect, useState } from "preact/hooks";
import type * as v from "valibot";
import { ApiError, ask, isUnanswered, type Options } from "./request.ts";

/** Keeps what the pages show fresh. It outlasts any outage, and asks no more once it has been refused. */

export const SESSION_KEY = ["session"];
const RETRY_MS = 1000;
const LONGEST_RETRY_MS = 5000;
/** A costly request keeps the server busy for at most a fifth of the time. */
const REST_FACTOR = 4;

/** Nothing of one user's is left for the next. */
export function endSession(): void {
  cache.setQueryData(SESSION_KEY, null);
  cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== SESSION_KEY[0] });
}

function onError(error: Error): void {
  if (error instanceof ApiError && error.status === 401) endSession();
}

export const cache = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  defaultOptions: {
    queries: {
      // A browser that believes itself offline can still reach 127.0.0.1.
      networkMode: "always",
      gcTime: 30_000,
      retry: (_count, error) => isUnanswered(error),
      retryDelay: (failures) => Math.min(RETRY_MS * 1.5 ** failures, LONGEST_RETRY_MS),
      refetchOnWindowFocus: ({ state }) => !state.error,
    },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

export interface Reading<T> {
  readonly data: T | undefined;
  readonly warning: string | null | undefined;
  readonly error: Error | null;
  /** A server is away, and it keeps asking. */
  readonly isWaiting: boolean;
  /** `data` answers an earlier request. */
  readonly isStale: boolean;
  retry(): void;
}

interface ReadOptions<T> extends Pick<Options, "query" | "body"> {
  readonly everyMs?: number | false | ((data: T | undefined) => number);
  /** The answer never changes. */
  readonly isFinal?: boolean;
  readonly isCostly?: boolean;
  readonly enabled?: boolean;
  /** A change of it asks again. */
  readonly version?: unknown;
}

export function useRead<T>(
  schema: v.GenericSchema<unknown, T>,
  path: string,
  { query, body, everyMs = false, isFinal, isCostly, enabled = true, version }: ReadOptions<T> = {},
): Reading<T> {
  const result = useQuery({
    queryKey: [path, query, body, version],
    async queryFn({ signal }) {
      const began = performance.now();
      const answer = await ask(schema, path, { query, body, signal });
      return { ...answer, restMs: isCostly ? (performance.now() - began) * REST_FACTOR : 0 };
    },
    enabled,
    staleTime: isFinal ? "static" : 0,
    placeholderData: keepPreviousData,
    refetchInterval({ state: { data, error } }) {
      // Each refusal is a record in the audit trail.
      if (everyMs === false || error) return false;
      return Math.max(typeof everyMs === "number" ? everyMs : everyMs(data?.value), data?.restMs ?? 0);
    },
  });
  const answer = enabled && !result.error ? result.data : undefined;
  return {
    data: answer?.value,
    warning: isFinal ? undefined : answer?.warning,
    error: result.error,
    isWaiting: result.failureCount > 0,
    isStale: result.isPlaceholderData,
    retry: () => void result.refetch(),
  };
}

/** For a request that changes something. All that is shown is read again afterwards. */
export function useOrder<Result, Input = void>(send: (input: Input) => Promise<Result>) {
  return useMutation({ mutationFn: send, onSuccess: () => void refresh() });
}

const refresh = () => cache.invalidateQueries({ predicate: ({ state }) => !state.error });

/** Why a request that a page waits for keeps failing, if one does. When that ends, all is read again. */
export function useOutage(): string | undefined {
  const [outage, setOutage] = useState<string>();
  useEffect(() => {
    const queries = cache.getQueryCache();
    return queries.subscribe(() => {
      const failing = queries
        .getAll()
        .find(
          (each) => each.isActive() && each.state.fetchStatus !== "idle" && each.state.fetchFailureReason,
        );
      setOutage(failing?.state.fetchFailureReason?.message);
    });
  }, []);
  const isAway = outage !== undefined;
  useEffect(() => (isAway ? () => void refresh() : undefined), [isAway]);
  return outage;
}
