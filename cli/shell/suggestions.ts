import { setTimeout as sleep } from "node:timers/promises";
import { BrineClient } from "../../libs/client/index.ts";
import { loadMasterConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { listJobs, listKeys, listOperators } from "../../libs/protocol/index.ts";
import { isDict, pythonStr } from "../../libs/python/index.ts";
import type { Typed } from "../command-line.ts";

/** A person is waiting at the Tab key. */
const PATIENCE_MS = 1000;

/** Anyone who can ask for a key chooses its id, and the shell puts a candidate on the command line as it is. */
const SAFE_IN_A_SHELL = /^[\p{L}\p{N}_][\p{L}\p{N}_.@+:-]*$/u;

async function fromTheBus(
  { options }: Typed,
  ask: (client: BrineClient) => Promise<string[]>,
): Promise<string[]> {
  const client = new BrineClient({
    configDir: options.get("config-dir"),
    credentialFile: options.get("credential"),
  });
  const names = await Promise.race([ask(client), sleep(PATIENCE_MS, [])]);
  return names.filter((name) => SAFE_IN_A_SHELL.test(name));
}

/** The last of several names that commas part is the one being typed. */
function afterCommas({ partial }: Typed, names: readonly string[]): string[] {
  const earlier = partial.slice(0, partial.lastIndexOf(",") + 1);
  return names.map((name) => earlier + name);
}

export async function minionIds(typed: Typed, state: string | undefined): Promise<string[]> {
  const ids = await fromTheBus(typed, async (client) => {
    const { keys } = await client.ask(listKeys, {});
    return keys.filter((key) => state === undefined || key.state === state).map(({ minion }) => minion);
  });
  return afterCommas(typed, ids);
}

export function recentJids(typed: Typed): Promise<string[]> {
  return fromTheBus(typed, async (client) =>
    (await client.ask(listJobs, { limit: 20 })).jobs.map(({ jid }) => jid),
  );
}

export function operatorNames(typed: Typed): Promise<string[]> {
  return fromTheBus(typed, async (client) => (await client.ask(listOperators, {})).map(({ name }) => name));
}

/** The built-in ones: asking a minion would publish a job at each Tab. */
export async function functionNames(typed: Typed): Promise<string[]> {
  const { builtins } = await import("../../services/minion/index.ts");
  return afterCommas(typed, Array.from((await builtins.listFunctions()).keys()));
}

export async function forBrine(typed: Typed): Promise<string[]> {
  const { words, options, option } = typed;
  if (option !== undefined || words.length > 1) return [];
  if (words.length === 1) return functionNames(typed);
  if (options.has("nodegroup")) {
    const groups = loadMasterConfig(resolveConfigDir(options.get("config-dir"))).opts.get("nodegroups");
    return isDict(groups) ? Array.from(groups.keys(), pythonStr) : [];
  }
  const byFacts = ["grain", "grain-pcre", "pillar", "pillar-pcre", "ipcidr"].some((flag) =>
    options.has(flag),
  );
  return byFacts ? [] : minionIds(typed, "accepted");
}
