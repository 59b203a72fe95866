import {
  bindArguments,
  defineState,
  InvalidArgumentsError,
  integer,
  listOf,
  mapping,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
} from "../../execution/index.ts";
import { attempt } from "../../execution/state-outcome.ts";
import { type Dict, dict } from "../../python/index.ts";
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
import { buildRule } from "./rule.ts";
import { familyParam, Iptables } from "./table.ts";

const place = { name: text, table: tableParam, family: familyParam };
const ruleSignature = {
  params: { ...place, chain: optional(chainName), position: optional(integer), save: saveParam },
  varkwargs: "options",
};
type Verb = "append" | "insert" | "delete";

async function applyRule(verb: Verb, keywords: Dict, context: StateContext): Promise<StateResult> {
  const { named, surplus } = bindArguments(ruleSignature, [], keywords);
  const { name, chain, position } = named;
  if (!chain) throw new InvalidArgumentsError("missing required argument: 'chain'");
  const iptables = new Iptables(named, context);
  const request = { name, chain, rule: buildRule(surplus.kwargs) };
  const step =
    verb === "delete"
      ? ruleAbsent(iptables, request, position)
      : rulePresent(iptables, request, verb === "append" ? "last" : (position ?? "first"));
  return takeStep(iptables, named, await step, context);
}

function ruleState(verb: Verb, doc: string) {
  return defineState({
    ...ruleSignature,
    doc: `${doc} Further arguments are its options; rules gives several.`,
    params: { ...ruleSignature.params, rules: optional(listOf(mapping)) },
    async apply({ rules, ...named }, context, { kwargs }) {
      if (!rules) return applyRule(verb, new Map([...dict(named), ...kwargs]), context);
      const outcomes: StateResult[] = [];
      for (const rule of rules) {
        outcomes.push(await attempt(() => applyRule(verb, new Map([...dict(named), ...rule]), context)));
        // A later rule may drop what this one was to let through.
        if (outcomes.at(-1)?.result === false) break;
      }
      const results = outcomes.map(({ result }) => result);
      const locale = outcomes.flatMap(({ changes }) => changes?.get("locale") ?? []);
      return {
        result: !results.includes(false) && (results.includes(null) ? null : true),
        comment: outcomes.map(({ comment }) => comment).join("\n"),
        changes: locale.length > 0 ? dict({ locale }) : undefined,
      };
    },
  });
}

export const states: StateModule = {
  append: ruleState("append", "Adds a rule to the end of a chain that lacks it."),
  insert: ruleState("insert", "Adds a rule at a position of a chain that lacks it."),
  delete: ruleState("delete", "Deletes a rule from a chain."),
  chain_present: defineState({
    doc: "Creates a chain.",
    params: { ...place, name: chainName },
    strict: true,
    async apply(named, context) {
      const iptables = new Iptables(named, context);
      return takeStep(
        iptables,
        named,
        await chainPresent(iptables, named.name, () => iptables.newChain(named.name)),
        context,
      );
    },
  }),
  ...sharedStates(familyParam, Iptables),
  flush: defineState({
    doc: "Deletes all rules of a chain, or of the table.",
    params: { ...place, chain: optional(chainName) },
    async apply(named, context) {
      const iptables = new Iptables(named, context);
      return takeStep(iptables, named, await flushed(iptables, named.chain), context);
    },
  }),
};
