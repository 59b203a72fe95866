import { HOOK_TAG, sendOpenHook, VERSION } from "../../../libs/protocol/index.ts";
import { type Dict, dict, isTruthy } from "../../../libs/python/index.ts";
import { askMasterToRun } from "../../../libs/runners/on-master.ts";
import type { Api, ApiRoute, Exchange } from "../http/route.ts";
import { SharedPolls } from "./polls.ts";
import { sendEvents } from "./stream.ts";

const CREDENTIAL_HEADERS = new Set(["x-auth-token", "cookie", "authorization", "proxy-authorization"]);

/** Under the names that Salt's reactors look for, such as `X-Github-Event`. */
function headersOf({ request }: Exchange): Dict {
  const headers = Object.entries({ ...request.headers, "remote-addr": request.ip })
    .filter(([name]) => !CREDENTIAL_HEADERS.has(name))
    .map(
      ([name, value]) =>
        [name.replace(/(?<![a-z])[a-z]/g, (letter) => letter.toUpperCase()), String(value)] as const,
    );
  return new Map(headers);
}

export function eventRoutes(api: Api): ApiRoute[] {
  const { webhook_url, webhook_disable_auth } = api.settings;
  const polls = new SharedPolls();

  async function hook(exchange: Exchange): Promise<unknown> {
    const { body, params } = exchange;
    const tag = [HOOK_TAG, ...(params["*"] ?? "").split("/").filter(Boolean)].join("/");
    const post = isTruthy(body.value) ? body.value : dict();
    const data = dict({ body: body.text, post, headers: headersOf(exchange) });
    if (webhook_disable_auth) await api.client.ask(sendOpenHook, { tag, data });
    else
      await askMasterToRun(
        exchange.client,
        "read",
        { fun: "event.send", args: [tag, data], kwargs: dict() },
        undefined,
      );
    return { success: true };
  }

  return [
    {
      name: "GET /events",
      sendsItself: true,
      isStream: true,
      handle: (exchange) => sendEvents(polls, exchange),
    },
    { name: "POST /hook", path: webhook_url, handle: hook },
    { name: "POST /hook/*", path: `${webhook_url}/*`, handle: hook },
    {
      name: "GET /stats",
      handle: () => ({
        Brine: { Version: VERSION, Uptime: Math.floor(process.uptime()), Streams: api.streams.count },
      }),
    },
  ];
}
