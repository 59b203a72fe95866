import * as v from "valibot";
import { printable, withoutTerminalCodes } from "../../../libs/output/printable.ts";

/** Requests of the API. The session is in a cookie that no script can read. */

export const PREFIX = document.documentElement.dataset.prefix ?? "";

/** A little longer than the API waits for the history. */
const GIVE_UP_MS = 130_000;
const UNREACHABLE = 0;

export type Query = Readonly<Record<string, string | readonly string[] | undefined>>;

export class ApiError extends Error {
  override name = "ApiError";
  readonly status: number;
  /** Asking again may help: a server is away, or the history has yet to hear of what was asked for. */
  readonly isPassing: boolean;

  constructor(status: number, message: string, lags = false) {
    super(message);
    this.status = status;
    this.isPassing = [UNREACHABLE, 502, 503, 504].includes(status) || (status === 404 && lags);
  }
}

/** What was asked for may have been done all the same. */
export const isUnanswered = (error: Error | null): boolean => error instanceof ApiError && error.isPassing;

/** Empty values are left out. */
export function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().flatMap((value) => (value === "" ? [] : [[name, value]])),
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const apiUrl = (path: string, query?: Query): string => withQuery(`${PREFIX}/v1${path}`, query);

/** All text passes here on its way in, so that none can reorder or hide what is around it. */
function harmless(_key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  return printable(withoutTerminalCodes(value).replace(/\r\n?/g, "\n"));
}

function parse(text: string): unknown {
  try {
    // The API escapes all but ASCII, so most answers need no second look.
    return /\\[bfru]/.test(text) ? JSON.parse(text, harmless) : JSON.parse(text);
  } catch {
    return undefined;
  }
}

export interface Options {
  readonly query?: Query | undefined;
  /** Makes it a POST. */
  readonly body?: object | undefined;
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
}

export interface Answer<T> {
  readonly value: T;
  readonly warning: string | null;
}

/** Rejects with an `ApiError`. */
export async function ask<T>(
  schema: v.GenericSchema<unknown, T>,
  path: string,
  { query, body, headers, signal }: Options = {},
): Promise<Answer<T>> {
  let response: Response;
  let data: unknown;
  try {
    response = await fetch(apiUrl(path, query), {
      method: body ? "POST" : "GET",
      headers: {
        Accept: "application/json",
        ...(body && { "Content-Type": "application/json" }),
        ...headers,
      },
      body: body && JSON.stringify(body),
      signal: AbortSignal.any([AbortSignal.timeout(GIVE_UP_MS), ...(signal ? [signal] : [])]),
    });
    data = parse(await response.text());
  } catch {
    throw new ApiError(UNREACHABLE, "The API can't be reached.");
  }
  const { ok, status } = response;
  const warning = response.headers.get("x-brine-warning");
  if (!ok) {
    const problem = v.is(v.object({ return: v.string() }), data)
      ? data.return
      : `The server answered ${status}.`;
    throw new ApiError(status, status === 404 && warning ? warning : problem, warning !== null);
  }
  const checked = v.safeParse(schema, data, { abortEarly: true });
  if (checked.success) return { value: checked.output, warning };
  throw new ApiError(500, "The API's answer isn't what this console expects. Reload the page.");
}

export async function request<T>(...given: Parameters<typeof ask<T>>): Promise<T> {
  return (await ask(...given)).value;
}
