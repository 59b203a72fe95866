import type { IncomingMessage } from "node:http";
import { ExecutionError } from "../../execution/index.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export interface RequestOptions {
  readonly verifySsl: boolean;
  /** The longest that the server may stay silent, while connecting or in the body. */
  readonly idleSeconds: number;
  readonly signal: AbortSignal;
  /** Makes the request conditional: status 304 then counts as success. */
  readonly etag?: string;
}

class HttpStatusError extends ExecutionError {
  override name = "HttpStatusError";
}

/** Follows redirects to a successful response, whose body the caller must read or destroy. */
export async function httpGet(start: URL, options: RequestOptions): Promise<IncomingMessage> {
  let url = start;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await send(url, options);
    const { statusCode = 0, statusMessage, headers } = response;
    if (statusCode === 200 || (statusCode === 304 && options.etag)) return response;
    response.destroy();
    if (!REDIRECTS.has(statusCode) || !headers.location) {
      throw new HttpStatusError(`HTTP ${statusCode}: ${statusMessage}`);
    }
    // Only a relative redirect inherits the URL's password, so no other host sees it.
    const next = new URL(headers.location, url);
    if (next.protocol !== "https:" && next.protocol !== url.protocol) {
      throw new ExecutionError(`refused a redirect from ${url.protocol}// to ${next.protocol}//`);
    }
    url = next;
  }
  throw new ExecutionError(`more than ${MAX_REDIRECTS} redirects`);
}

async function send(url: URL, options: RequestOptions): Promise<IncomingMessage> {
  const { get } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const request = get(url, {
      agent: false,
      headers: { "user-agent": "Brine", ...(options.etag && { "if-none-match": options.etag }) },
      rejectUnauthorized: options.verifySsl,
      signal: options.signal,
      timeout: options.idleSeconds * 1000,
    });
    request.on("error", reject);
    request.on("response", (received) => {
      response = received;
      resolve(received);
    });
    request.on("timeout", () => {
      (response ?? request).destroy(new Error(`the server sent nothing for ${options.idleSeconds} s`));
    });
  });
}
