import type { BrineClient } from "../../../libs/client/index.ts";
import { API_CLIENTS, type ApiClient } from "../../../libs/config/index.ts";
import { text } from "../../../libs/execution/index.ts";
import { checkCall } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { badRequest } from "../http/errors.ts";
import type { Api, Exchange } from "../http/route.ts";
import type { Command } from "./command.ts";
import { readFields } from "./fields.ts";
import { readLocalCommand } from "./local.ts";
import { CREDENTIALS } from "./login-routes.ts";
import { readMasterCommand } from "./runners.ts";

/** These say who asks and how, so they never reach a function. */
const ENVELOPE = new Set<unknown>(["client", "token", ...Object.keys(CREDENTIALS)]);
const CHECK_WITHIN_MS = 60_000;

const isLocal = (client: ApiClient): client is Extract<ApiClient, `local${string}`> =>
  client.startsWith("local");

function readCommand({ settings }: Api, exchange: Exchange, all: Dict): Command {
  const { client: name } = readFields({ client: text }, all);
  const client = API_CLIENTS.find((each) => each === name);
  if (!client) throw badRequest(`There is no client '${name}'. Brine has ${API_CLIENTS.join(", ")}.`);
  if (!settings.clients.includes(client))
    throw badRequest(
      `The client '${client}' is disabled. Add it to netapi_enable_clients, and restart the API.`,
    );
  const fields = new Map(Array.from(all).filter(([key]) => !ENVELOPE.has(key)));
  return isLocal(client)
    ? readLocalCommand(client, fields, exchange)
    : readMasterCommand(client, fields, exchange);
}

/** Runs a request's commands in turn, once all are found well formed and permitted. Gives the answer's `return`. */
export async function runCommands(
  api: Api,
  exchange: Exchange,
  mappings: readonly Dict[],
  clientFor: (fields: Dict) => BrineClient | Promise<BrineClient> = () => exchange.client,
): Promise<unknown[]> {
  const planned: { command: Command; client: BrineClient }[] = [];
  for (const fields of mappings) {
    const client = await clientFor(fields);
    planned.push({ client, command: readCommand(api, exchange, fields) });
  }
  for (const [at, { command, client }] of planned.entries()) {
    if (command.checkAsSent) await client.ask(checkCall, command.checkAsSent, CHECK_WITHIN_MS);
    // The first is judged as it runs, which is still before anything has.
    if (at > 0) await client.ask(checkCall, command.check, CHECK_WITHIN_MS);
  }
  const answers: unknown[][] = [];
  for (const { command, client } of planned) {
    exchange.signal.throwIfAborted();
    if (answers.length === 0) answers.push(await command.run(client));
    else answers.push(await command.run(client).catch((error: Error) => failLate(error, answers.length)));
  }
  return answers.flat();
}

function failLate(error: Error, done: number): never {
  if (error.name !== "AbortError")
    error.message = `Command ${done + 1} failed, and those before it ran. ${error.message}`;
  throw error;
}
