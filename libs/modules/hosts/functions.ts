import {
  action,
  type ExecutionContext,
  type ExecutionModule,
  listOf,
  query,
  text,
} from "../../execution/index.ts";
import { dict, type Value } from "../../python/index.ts";
import { applyAsFunction } from "../common/apply-state.ts";
import { openHosts } from "../common/hosts-file.ts";

async function namesByAddress(context: ExecutionContext): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  for (const { address, names } of (await openHosts(context)).lines)
    if (address) found.set(address, [...(found.get(address) ?? []), ...names]);
  return found;
}

async function apply(state: string, args: Record<string, Value>, context: ExecutionContext): Promise<true> {
  await applyAsFunction(await context.catalog.findState("host", state), args, context);
  return true;
}

const pair = { ip: text, alias: text };

export const functions: ExecutionModule = {
  list_hosts: query(
    "Returns the hosts file's addresses, each with its names under 'aliases'.",
    {},
    async (_named, context) =>
      new Map(
        Array.from(await namesByAddress(context), ([address, aliases]) => [address, dict({ aliases })]),
      ),
  ),
  get_ip: query(
    "Returns a name's first address in the hosts file, or ''.",
    { host: text },
    async ({ host }, context) =>
      [...(await namesByAddress(context))].find(([, names]) => names.includes(host))?.[0] ?? "",
  ),
  get_alias: query(
    "Returns an address's names in the hosts file.",
    { ip: text },
    async ({ ip }, context) => (await namesByAddress(context)).get(ip) ?? [],
  ),
  has_pair: query(
    "Returns whether the hosts file gives an address these names.",
    { ip: text, alias: listOf(text) },
    async ({ ip, alias }, context) => {
      const names = (await namesByAddress(context)).get(ip) ?? [];
      return alias.every((name) => names.includes(name));
    },
  ),
  add_host: action("Gives an address a further name.", pair, ({ ip, alias }, context) =>
    apply("present", { name: alias, ip }, context),
  ),
  rm_host: action("Takes a name from an address.", pair, ({ ip, alias }, context) =>
    apply("absent", { name: alias, ip }, context),
  ),
  set_host: action(
    "Gives an address these names and no others. Without any, its lines go.",
    pair,
    ({ ip, alias }, context) => apply("only", { name: ip, hostnames: alias }, context),
  ),
};
