import {
  defineState,
  flag,
  integer,
  optional,
  type StateModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  chainName,
  chainPresent,
  flushed,
  ruleAbsent,
  rulePresent,
  saveParam,
  sharedStates,
  tableParam,
  takeStep,
} from "../common/packet-filter.ts";
import { buildRule, ruleParams } from "./rule.ts";
import { familyParam, hookParams, Nftables } from "./table.ts";

const place = { name: text, table: tableParam, family: familyParam };

function ruleState(verb: "append" | "insert" | "delete", doc: string) {
  return defineState({
    doc,
    params: { ...place, chain: chainName, position: optional(integer), save: saveParam, ...ruleParams },
    async apply(named, context) {
      const nftables = new Nftables(named, context);
      const request = { ...named, rule: buildRule(named) };
      const step =
        verb === "delete"
          ? ruleAbsent(nftables, request, named.position)
          : rulePresent(nftables, request, verb === "append" ? "last" : (named.position ?? "first"));
      return takeStep(nftables, named, await step, context);
    },
  });
}

function tableState(isWanted: boolean, doc: string) {
  return defineState({
    doc,
    params: { name: chainName, family: familyParam },
    async apply({ name, family }, context) {
      const nftables = new Nftables({ table: name, family }, context);
      const subject = `nftables table ${name} in family ${family}`;
      const [already, done] = isWanted ? ["already exists", "created"] : ["is already absent", "deleted"];
      const step = {
        isDone: (await nftables.hasTable()) === isWanted,
        says: [`${subject} ${already}`, `${subject} would be ${done}`, `${subject} was ${done}`] as const,
        run: () => nftables.alterTable(isWanted ? "add" : "delete"),
      };
      return takeStep(nftables, { name }, step, context);
    },
  });
}

export const states: StateModule = {
  append: ruleState("append", "Adds a rule to the end of a chain that lacks it."),
  insert: ruleState(
    "insert",
    "Adds a rule to a chain that lacks it: first, or before the rule whose handle is position.",
  ),
  delete: ruleState("delete", "Deletes a rule from a chain."),
  table_present: tableState(true, "Creates a table."),
  table_absent: tableState(false, "Deletes a table, with all that it holds."),
  chain_present: defineState({
    doc: "Creates a chain. With table_type, hook and priority, it is one that packets enter.",
    params: { ...place, name: chainName, ...hookParams },
    strict: true,
    async apply(named, context) {
      const nftables = new Nftables(named, context);
      return takeStep(
        nftables,
        named,
        await chainPresent(nftables, named.name, () => nftables.newChain(named.name, named)),
        context,
      );
    },
  }),
  ...sharedStates(familyParam, Nftables),
  flush: defineState({
    doc: "Deletes all rules of a chain, or of the table. One that is missing fails it, unless ignore_absence is set.",
    params: { ...place, chain: optional(chainName), ignore_absence: withDefault(flag, false) },
    async apply(named, context) {
      const { table, chain, family } = named;
      const nftables = new Nftables(named, context);
      if (
        !named.ignore_absence &&
        !context.test &&
        !(await (chain ? nftables.hasChain(chain) : nftables.hasTable()))
      ) {
        const subject = `${chain ? `chain ${chain} in ` : ""}table ${table} in family ${family}`;
        return { result: false, comment: `Failed to flush ${subject}: it does not exist.` };
      }
      return takeStep(nftables, named, await flushed(nftables, chain), context);
    },
  }),
};
