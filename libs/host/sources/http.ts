import type { IncomingMessage } from "node:http";
import type { SecureContextOptions } from "node:tls";
import { ExecutionError } from "../../execution/index.ts";

const MAX_REDIRECTS = 10;
const MAX_BODY_MIB = 100;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export interface RequestOptions {
  readonly verifySsl: boolean;
  /** The longest that the server may stay silent, while connecting or in the body. */
  readonly idleSeconds: number;
  readonly signal: AbortSignal;
  /** Makes the request conditional: status 304 then counts as success. */
  readonly etag?: string;
  /** Connects here, and not to the URL's host. */
  readonly socketPath?: string;
  readonly method?: string;
  /** Their names are in lower case. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  readonly tls?: Pick<SecureContextOptions, "ca" | "cert" | "key">;
}

class HttpStatusError extends ExecutionError {
  override name = "HttpStatusError";
}

/** Follows redirects to a successful response, whose body the caller must read or destroy. */
export async function httpGet(start: URL, options: RequestOptions): Promise<IncomingMessage> {
  const response = await httpRequest(start, options);
  const { statusCode, statusMessage } = response;
  if (statusCode === 200 || (statusCode === 304 && options.etag)) return response;
  response.destroy();
  throw new HttpStatusError(`HTTP ${statusCode}: ${statusMessage}`);
}

/** Follows redirects to a response of any status, whose body the caller must read or destroy. */
async function httpRequest(start: URL, first: RequestOptions): Promise<IncomingMessage> {
  let [url, options] = [start, first];
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await send(url, options);
    const { statusCode = 0, headers } = response;
    if (!REDIRECTS.has(statusCode) || !headers.location) return response;
    response.destroy();
    // Only a relative redirect inherits the URL's password, so no other host sees it.
    const next = new URL(headers.location, url);
    if (next.protocol !== "https:" && next.protocol !== url.protocol) {
      throw new ExecutionError(`refused a redirect from ${url.protocol}// to ${next.protocol}//`);
    }
    // Any header may hold a token.
    if (next.origin !== url.origin) options = { ...options, headers: undefined };
    if (statusCode < 307 && options.method !== "HEAD")
      options = { ...options, method: "GET", body: undefined };
    url = next;
  }
  throw new ExecutionError(`more than ${MAX_REDIRECTS} redirects`);
}

/** As `httpRequest`, with the whole body read. */
export async function httpExchange(url: URL, options: RequestOptions) {
  const response = await httpRequest(url, options);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_BODY_MIB << 20)
      throw new ExecutionError(`the answer is over ${MAX_BODY_MIB} MiB. Use cp.get_url.`);
    chunks.push(chunk);
  }
  return { response, bytes: Buffer.concat(chunks) };
}

async function send(url: URL, options: RequestOptions): Promise<IncomingMessage> {
  const client = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const request = client.request(url, {
      ...options.tls,
      agent: false,
      socketPath: options.socketPath,
      method: options.method,
      headers: {
        "user-agent": "Brine",
        ...options.headers,
        ...(options.etag && { "if-none-match": options.etag }),
        ...(options.body && { "content-length": options.body.length }),
      },
      rejectUnauthorized: options.verifySsl,
      signal: options.signal,
      timeout: options.idleSeconds * 1000,
    });
    request.end(options.body);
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
