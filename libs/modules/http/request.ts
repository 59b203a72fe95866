import { setTimeout as delay } from "node:timers/promises";
import {
  type ArgumentsOf,
  type ExecutionContext,
  ExecutionError,
  either,
  flag,
  INVALID,
  listOf,
  mapping,
  number,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath, matching, readBounded, singleLine, writeHostFile } from "../../host/files/index.ts";
import { requestOptions } from "../../host/sources/download.ts";
import { httpExchange, type RequestOptions } from "../../host/sources/http.ts";
import { type Dict, dict, JsonError, parseJson, pythonStr, type Value } from "../../python/index.ts";

const off = withDefault(flag, false);

export const webAddress = parameter("an http:// or https:// URL", (value) =>
  typeof value === "string" && /^https?:\/\//i.test(value) && URL.canParse(value) ? value : INVALID,
);

export const requestParams = {
  method: withDefault(matching("an HTTP method", /^[a-z]+$/i), "GET"),
  params: optional(mapping),
  data: optional(either(text, mapping)),
  data_file: optional(absolutePath),
  header_dict: optional(mapping),
  header_list: withDefault(listOf(matching("a header, as in 'Name: value'", /^[\w-]+:[^\r\n]*$/)), []),
  username: optional(text),
  password: optional(text),
  decode: off,
  decode_type: withDefault(oneOf("auto", "json", "yaml", "plain"), "auto"),
  headers: off,
  verify_ssl: withDefault(flag, true),
  ca_bundle: optional(absolutePath),
  cert: withDefault(listOf(absolutePath), []),
  agent: optional(singleLine),
  text_out: optional(absolutePath),
  raise_error: withDefault(flag, true),
  // These choose Salt's library, and what it leaves out of its log. Brine logs no request.
  backend: optional(text),
  hide_fields: optional(listOf(text)),
};
export const waitParams = { wait_for: withDefault(number, 300), request_interval: withDefault(number, 1) };

type Request = ArgumentsOf<typeof requestParams> & { url: string; status: boolean; text: boolean };

function formEncoded(fields: Dict): string {
  const pairs = [...fields].flatMap(([key, value]) =>
    [value].flat().map((item): [string, string] => [pythonStr(key), pythonStr(item)]),
  );
  return new URLSearchParams(pairs).toString();
}

async function optionsOf(request: Request, context: ExecutionContext): Promise<RequestOptions> {
  const { data, data_file, username, password, agent, ca_bundle } = request;
  const read = (path?: string) => (path ? readBounded(path) : undefined);
  const body =
    data === undefined
      ? await read(data_file)
      : Buffer.from(typeof data === "string" ? data : formEncoded(data));
  const given = [...(request.header_dict ?? []), ...request.header_list.map((line) => line.split(/:(.*)/))];
  const [cert, key = cert] = request.cert;
  return {
    ...requestOptions(request.verify_ssl, context),
    method: request.method.toUpperCase(),
    body,
    headers: {
      ...(body && { "content-type": "application/x-www-form-urlencoded" }),
      ...(agent && { "user-agent": agent }),
      ...(username && {
        authorization: `Basic ${Buffer.from(`${username}:${password ?? ""}`).toString("base64")}`,
      }),
      ...Object.fromEntries(
        given.map(([name = "", value = ""]) => [pythonStr(name).toLowerCase(), pythonStr(value).trim()]),
      ),
    },
    tls: { ca: await read(ca_bundle), cert: await read(cert), key: await read(key) },
  };
}

async function decoded(body: string, type: string, contentType = ""): Promise<Value | undefined> {
  const format = type === "auto" ? /json|yaml|xml/.exec(contentType)?.[0] : type;
  if (format === "xml") throw new ExecutionError("Brine doesn't decode XML. Set decode_type to plain.");
  const { loadYaml, YamlError } = await import("../../yaml/index.ts");
  try {
    if (format === "json") return parseJson(body);
    return format === "yaml" ? loadYaml(body) : undefined;
  } catch (error) {
    if (!(error instanceof JsonError || error instanceof YamlError)) throw error;
    throw new ExecutionError(`The answer is not ${format}: ${error.message}`);
  }
}

/** As in Salt, a request that fails gives `error` rather than failing the call. */
export async function queryUrl(request: Request, context: ExecutionContext): Promise<Dict> {
  const url = new URL(request.url);
  if (request.params)
    url.search = [url.search.slice(1), formEncoded(request.params)].filter(Boolean).join("&");
  const answer = await httpExchange(url, await optionsOf(request, context)).catch(
    (error: NodeJS.ErrnoException) => error,
  );
  context.signal.throwIfAborted();
  if (answer instanceof Error)
    return dict({ status: request.status ? 0 : undefined, error: answer.message || answer.code });
  const { statusCode: status = 0, statusMessage, rawHeaders, headers } = answer.response;
  const body = answer.bytes.toString();
  const result = dict({
    body,
    status: request.status ? status : undefined,
    text: request.text ? body : undefined,
  });
  if (request.headers) {
    const names = rawHeaders.filter((_, at) => at % 2 === 0);
    result.set("headers", new Map(names.map((name) => [name, [headers[name.toLowerCase()]].flat().join()])));
  }
  if (status >= 300 && request.raise_error)
    return result.set("status", status).set("error", `HTTP ${status}: ${statusMessage}`);
  if (request.text_out) await writeHostFile(request.text_out, answer.bytes);
  if (!request.decode) return result;
  const value = await decoded(body, request.decode_type, headers["content-type"]);
  return value === undefined ? result.set("text", body) : result.set("dict", value);
}

/** Gives the first outcome that will do or, once the time is up, the last. */
export async function repeatUntil<T>(
  attempt: () => Promise<T>,
  willDo: (outcome: T) => boolean,
  { wait_for, request_interval }: ArgumentsOf<typeof waitParams>,
  { signal }: ExecutionContext,
): Promise<T> {
  const deadlineMs = performance.now() + wait_for * 1000;
  for (;;) {
    const outcome = await attempt();
    if (willDo(outcome) || performance.now() >= deadlineMs) return outcome;
    await delay(request_interval * 1000, undefined, { signal });
  }
}
