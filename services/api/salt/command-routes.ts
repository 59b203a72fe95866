import type { BrineClient } from "../../../libs/client/index.ts";
import { optional, text } from "../../../libs/execution/index.ts";
import { logOut } from "../../../libs/protocol/index.ts";
import { type Dict, dict, isDict, type Value } from "../../../libs/python/index.ts";
import { startTime } from "../../../libs/runners/jobs/description.ts";
import { badRequest } from "../http/errors.ts";
import type { Api, ApiRoute, Exchange } from "../http/route.ts";
import { runCommands } from "./commands.ts";
import { mappingsIn, readFields } from "./fields.ts";
import { CREDENTIALS, logInWith } from "./login-routes.ts";

const mapping = (value: unknown): Dict => (isDict(value) ? value : dict());

/** The routes that take commands, and those that stand for one. */
export function commandRoutes(api: Api): ApiRoute[] {
  const runOne = async (exchange: Exchange, fields: Record<string, Value>): Promise<unknown> =>
    (await runCommands(api, exchange, [dict(fields)]))[0];

  const showGrains = async (exchange: Exchange) => ({
    return: [
      await runOne(exchange, { client: "local", tgt: exchange.params.id || "*", fun: "grains.items" }),
    ],
  });

  async function showKeys(exchange: Exchange, fields: Record<string, Value>) {
    const { data } = (await runOne(exchange, { client: "wheel", ...fields })) as { data: Dict };
    return { return: data.get("return") };
  }

  return [
    {
      name: "POST /",
      handle: async (exchange) => ({ return: await runCommands(api, exchange, mappingsIn(exchange.body)) }),
    },
    { name: "POST /run", handle: (exchange) => runWithCredentials(api, exchange) },
    { name: "GET /minions", publishes: true, handle: showGrains },
    { name: "GET /minions/:id", publishes: true, handle: showGrains },
    {
      name: "POST /minions",
      async handle(exchange) {
        const commands = mappingsIn(exchange.body).map((fields) => fields.set("client", "local_async"));
        const started = (await runCommands(api, exchange, commands)) as { jid?: string }[];
        const jobs = started.flatMap(({ jid }) =>
          jid ? { href: `${api.settings.root_prefix}/jobs/${jid}` } : [],
        );
        exchange.reply.code(202);
        return { return: started, _links: { jobs } };
      },
    },
    {
      name: "GET /jobs",
      handle: async (exchange) => ({
        return: [await runOne(exchange, { client: "runner", fun: "jobs.list_jobs" })],
      }),
    },
    {
      name: "GET /jobs/:jid",
      async handle(exchange) {
        const { jid = "" } = exchange.params;
        const job = mapping(await runOne(exchange, { client: "runner", fun: "jobs.list_job", jid }));
        const results = Array.from(mapping(job.get("Result")));
        const unknown = { jid, Error: "No job has this jid.", StartTime: startTime(jid), Result: {} };
        return {
          info: [job.size > 0 ? job : unknown],
          return: [new Map(results.map(([minion, result]) => [minion, mapping(result).get("return")]))],
        };
      },
    },
    { name: "GET /keys", handle: (exchange) => showKeys(exchange, { fun: "key.list_all" }) },
    {
      name: "GET /keys/:id",
      handle: (exchange) => showKeys(exchange, { fun: "key.finger", match: exchange.params.id ?? "" }),
    },
    {
      name: "POST /keys",
      handle() {
        throw badRequest("Brine makes no keys for minions. Let the minion join, and use key.accept.");
      },
    },
  ];
}

/** Each command brings a token, or a password for a login that ends with the request. */
async function runWithCredentials(api: Api, exchange: Exchange): Promise<unknown> {
  const logins = new Map<string, BrineClient>();
  async function clientFor(fields: Dict): Promise<BrineClient> {
    const { token, ...credentials } = readFields({ token: optional(text), ...CREDENTIALS }, fields);
    if (token) return api.client.as(token);
    const key = JSON.stringify(credentials);
    const client =
      logins.get(key) ?? api.client.as((await logInWith(api, exchange, fields, "session")).token);
    logins.set(key, client);
    return client;
  }
  try {
    return { return: await runCommands(api, exchange, mappingsIn(exchange.body), clientFor) };
  } finally {
    // Nobody else has the token, so it does no harm if it is left to expire.
    for (const client of logins.values()) await client.ask(logOut, {}).catch(() => undefined);
  }
}
