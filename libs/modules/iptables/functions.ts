import {
  type ArgumentsOf,
  action,
  defineFunction,
  type ExecutionModule,
  flag,
  InvalidArgumentsError,
  integer,
  optional,
  type ParameterList,
  text,
} from "../../execution/index.ts";
import { absolutePath, readBounded, singleLine } from "../../host/files/index.ts";
import { runTool } from "../../host/system/index.ts";
import type { Value } from "../../python/index.ts";
import { chainName as chain, tableParam as table } from "../common/packet-filter.ts";
import { buildRule } from "./rule.ts";
import { describeSaved } from "./saved.ts";
import { familyParam as family, Iptables } from "./table.ts";

const rule = singleLine;

/** `family` comes last. A change that gives nothing answers `""`, as in Salt. */
function onTable<P extends ParameterList>(
  doc: string,
  params: P,
  run: (iptables: Iptables, named: ArgumentsOf<P>) => Promise<Value> | Promise<void>,
) {
  return action(doc, { ...params, family }, async (named, context) => {
    const answer = await run(new Iptables(named as { family: string }, context), named as ArgumentsOf<P>);
    return answer === undefined ? "" : answer;
  });
}

export const functions: ExecutionModule = {
  version: action(
    "Gives the version of iptables.",
    { family },
    async (named, context) =>
      (await runTool(context, [new Iptables(named, context).program, "--version"])).split(/\s/)[1] ?? "",
  ),
  build_rule: defineFunction({
    doc: "Turns keywords into the options of a rule or, with full, into a whole command.",
    mode: "quick",
    params: {
      table,
      chain: optional(chain),
      command: optional(text),
      position: optional(text),
      full: optional(flag),
      family,
    },
    varkwargs: "kwargs",
    run(named, context, { kwargs }) {
      const { command } = named;
      if (!named.full) return buildRule(kwargs);
      if (!named.chain || !command)
        throw new InvalidArgumentsError("With full, chain and command must be given.");
      const verb = command.length === 1 ? `-${command}` : `--${command}`;
      const start = `${new Iptables(named, context).program} --wait -t ${named.table} ${verb} ${named.chain}`;
      return [start, named.position, buildRule(kwargs)].filter(Boolean).join(" ");
    },
  }),
  get_rules: onTable("Describes the chains and rules in force, by table.", {}, async (iptables) =>
    describeSaved(await iptables.dump()),
  ),
  get_saved_rules: onTable(
    "Describes the saved chains and rules, by table.",
    { conf_file: optional(absolutePath) },
    async (iptables, { conf_file }) =>
      describeSaved((await readBounded(conf_file ?? iptables.usualFile())).toString()),
  ),
  get_policy: onTable(
    "Gives a chain's policy, or None.",
    { table, chain },
    async (iptables, named) => (await iptables.policy(named.chain)) ?? null,
  ),
  set_policy: onTable("Sets a built-in chain's policy.", { table, chain, policy: chain }, (iptables, named) =>
    iptables.setPolicy(named.chain, named.policy),
  ),
  save: onTable(
    "Writes the rules in force to a file, by default the one that is loaded at boot.",
    { filename: optional(absolutePath) },
    async (iptables, { filename = iptables.usualFile() }) => {
      await iptables.save(filename);
      return `Wrote the rules to "${filename}"`;
    },
  ),
  check: onTable("Tells whether a chain has a rule.", { table, chain, rule }, (iptables, named) =>
    iptables.hasRule(named.chain, named.rule),
  ),
  check_chain: onTable("Tells whether a table has a chain.", { table, chain }, (iptables, named) =>
    iptables.hasChain(named.chain),
  ),
  new_chain: onTable("Creates a chain.", { table, chain }, async (iptables, named) => {
    await iptables.newChain(named.chain);
    return true;
  }),
  delete_chain: onTable("Deletes a chain, with its rules.", { table, chain }, async (iptables, named) => {
    await iptables.deleteChain(named.chain);
    return true;
  }),
  append: onTable(
    "Adds a rule to the end of a chain. Gives False if the chain has it already.",
    { table, chain, rule },
    async (iptables, named) => {
      if (await iptables.hasRule(named.chain, named.rule)) return false;
      await iptables.addRule(named.chain, named.rule, "last");
      return true;
    },
  ),
  insert: onTable(
    "Adds a rule at a position; a negative one counts from the end. Gives False if the chain has it already.",
    { table, chain, position: integer, rule },
    async (iptables, named) => {
      if (await iptables.hasRule(named.chain, named.rule)) return false;
      await iptables.addRule(named.chain, named.rule, named.position);
      return "";
    },
  ),
  delete: onTable(
    "Deletes a rule, given by its position or its options.",
    { table, chain, position: optional(integer), rule: optional(rule) },
    (iptables, named) => {
      if (!named.position === !named.rule)
        throw new InvalidArgumentsError("Give either a position or a rule.");
      return iptables.deleteRule(named.chain, named.position || (named.rule ?? ""));
    },
  ),
  flush: onTable(
    "Deletes all rules of a chain, or of the table.",
    { table, chain: optional(chain) },
    (iptables, named) => iptables.flush(named.chain),
  ),
};
