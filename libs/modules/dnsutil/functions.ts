import { lookup } from "node:dns/promises";
import {
  action,
  ExecutionError,
  type ExecutionModule,
  flag,
  text,
  withDefault,
} from "../../execution/index.ts";
import { pythonStr } from "../../python/index.ts";

function defineLookup(family: 4 | 6) {
  return action(
    `Returns a name's IPv${family} addresses, from the host's own resolver.`,
    { host: text },
    async ({ host }) => {
      const found = await lookup(host, { family, all: true }).catch(() => {
        throw new ExecutionError(`Unable to resolve ${host}`);
      });
      return [...new Set(found.map(({ address }) => address))];
    },
  );
}

export const functions: ExecutionModule = {
  A: defineLookup(4),
  AAAA: defineLookup(6),
  serial: action(
    "Returns a zone's serial number, which a grain keeps. With update=True, it first advances it, to today's if that is higher.",
    { zone: withDefault(text, ""), update: withDefault(flag, false) },
    async ({ zone, update }, context) => {
      const grain = zone ? `dnsserial_${zone}` : "dnsserial";
      const stored = pythonStr(context.grains().get(grain) ?? "");
      const now = new Date();
      const today = ((now.getFullYear() * 100 + now.getMonth() + 1) * 100 + now.getDate()) * 100 + 1;
      if (!update) return stored || String(today);
      if (!/^\d*$/.test(stored))
        throw new ExecutionError(`The grain ${grain} is not a number. Correct or delete it.`);
      const next = String(Math.max(Number(stored) + 1, today));
      await context.call("grains.setval", [grain, next]);
      return next;
    },
  ),
};
