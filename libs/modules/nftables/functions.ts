import {
  type ArgumentsOf,
  action,
  type ExecutionModule,
  flag,
  InvalidArgumentsError,
  integer,
  optional,
  type ParameterList,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath, readLines } from "../../host/files/index.ts";
import { runTool } from "../../host/system/index.ts";
import { type Dict, dict, isDict, parseJson, type Value } from "../../python/index.ts";
import { chainName as chain, tableParam as table } from "../common/packet-filter.ts";
import { buildRule, ruleText as rule, ruleParams } from "./rule.ts";
import { familyParam as family, hookParams, Nftables, savedPath, USUAL_FILE } from "./table.ts";

const position = optional(integer);
const file = withDefault(absolutePath, USUAL_FILE);

/** `family` comes last. */
function onTable<P extends ParameterList>(
  doc: string,
  params: P,
  run: (nft: Nftables, named: ArgumentsOf<P>) => Promise<Value>,
) {
  return action(doc, { ...params, family }, (named, context) =>
    run(new Nftables(named as { family: string }, context), named as ArgumentsOf<P>),
  );
}

async function existence(subject: string, exists: Promise<boolean>): Promise<Dict> {
  const result = await exists;
  return dict({ comment: `${subject} ${result ? "exists" : "does not exist"}`, result });
}

async function done(comment: string, work: Promise<void>): Promise<Dict> {
  await work;
  return dict({ comment, result: true });
}

async function added(
  nft: Nftables,
  named: { chain: string; rule: string },
  at: number | "first" | "last",
): Promise<Dict> {
  const subject = `"${named.rule}" in chain ${named.chain}`;
  if (await nft.hasRule(named.chain, named.rule))
    return dict({ comment: `Rule ${subject} already exists`, result: false });
  return done(`Added rule ${subject}`, nft.addRule(named.chain, named.rule, at));
}

async function asJson(nft: Nftables, what: string): Promise<Value[]> {
  const listing = parseJson(await nft.run(`list ${what} ${nft.nftFamily}`, "--json", "--numeric"));
  return [(isDict(listing) && listing.get("nftables")) || []].flat();
}

export const functions: ExecutionModule = {
  version: query(
    "Gives the version of nft.",
    {},
    async (_, context) => (await runTool(context, ["nft", "--version"])).split(/\s/)[1] ?? "",
  ),
  build_rule: query(
    "Turns keywords into a rule or, with full, into a whole command.",
    {
      table,
      chain: optional(chain),
      command: optional(text),
      position,
      full: optional(flag),
      family,
      ...ruleParams,
    },
    (named, context) => {
      const { full, command } = named;
      if (full && (!named.chain || !command))
        throw new InvalidArgumentsError("With full, chain and command must be given.");
      const start =
        full &&
        `nft ${command?.toLowerCase()} rule ${new Nftables(named, context).nftFamily} ${named.table} ${named.chain}`;
      const built = [start, full && named.position && `position ${named.position}`, buildRule(named)]
        .filter(Boolean)
        .join(" ");
      return dict({ comment: "Successfully built rule", rule: built, result: true });
    },
  ),
  list_tables: onTable("Describes the tables of a family.", {}, async (nft) =>
    (await asJson(nft, "tables")).flatMap((item) => (isDict(item) && item.get("table")) || []),
  ),
  get_rules: onTable("Gives the text of each table of a family.", {}, async (nft) => {
    const listings: string[] = [];
    for (const name of await nft.tables())
      listings.push((await nft.run(`list table ${nft.nftFamily} ${name}`, "--numeric")).trimEnd());
    return listings;
  }),
  get_rules_json: onTable("Gives a family's tables, chains and rules as nft's JSON has them.", {}, (nft) =>
    asJson(nft, "ruleset"),
  ),
  get_saved_rules: query("Gives the lines of the saved rules.", { conf_file: file }, async ({ conf_file }) =>
    (await readLines(savedPath(conf_file)))
      .filter((line) => /^\s*[^#\s]/.test(line))
      .map((line) => `${line}\n`),
  ),
  save: onTable(
    "Writes the rules of all families to a file, and gives them.",
    { filename: file },
    async (nft, { filename }) => {
      await nft.save(filename);
      return nft.dump();
    },
  ),
  get_rule_handle: onTable("Gives the handle of a rule.", { table, chain, rule }, async (nft, named) => {
    const handle = await nft.handleOf(named.chain, named.rule);
    return dict(
      handle
        ? { result: true, handle: `${handle}` }
        : { result: false, comment: `Could not find rule ${named.rule}` },
    );
  }),
  check: onTable("Tells, as result, whether a chain has a rule.", { table, chain, rule }, (nft, named) =>
    existence(`Rule ${named.rule} in chain ${named.chain}`, nft.hasRule(named.chain, named.rule)),
  ),
  check_chain: onTable("Tells, as result, whether a table has a chain.", { table, chain }, (nft, named) =>
    existence(`Chain ${named.chain} in table ${nft.table}`, nft.hasChain(named.chain)),
  ),
  check_table: onTable("Tells, as result, whether a table exists.", { table }, (nft) =>
    existence(`Table ${nft.table}`, nft.hasTable()),
  ),
  new_table: onTable("Creates a table.", { table: chain }, (nft) =>
    done(`Table ${nft.table} created`, nft.alterTable("add")),
  ),
  delete_table: onTable("Deletes a table, with all that it holds.", { table: chain }, (nft) =>
    done(`Table ${nft.table} deleted`, nft.alterTable("delete")),
  ),
  new_chain: onTable("Creates a chain.", { table, chain, ...hookParams }, (nft, named) =>
    done(`Chain ${named.chain} created`, nft.newChain(named.chain, named)),
  ),
  delete_chain: onTable("Deletes a chain, with its rules.", { table, chain }, (nft, named) =>
    done(`Chain ${named.chain} deleted`, nft.deleteChain(named.chain)),
  ),
  append: onTable("Adds a rule to the end of a chain that lacks it.", { table, chain, rule }, (nft, named) =>
    added(nft, named, "last"),
  ),
  insert: onTable(
    "Adds a rule to a chain that lacks it: first, or before the rule whose handle is position.",
    { table, chain, position, rule },
    (nft, named) => added(nft, named, named.position ?? "first"),
  ),
  delete: onTable(
    "Deletes a rule, given by its handle as position, or by its text.",
    { table, chain, position, rule: optional(rule) },
    (nft, named) => {
      if (!named.position === !named.rule)
        throw new InvalidArgumentsError("Give either a position or a rule.");
      return done(
        `Deleted the rule from chain ${named.chain}`,
        nft.deleteRule(named.chain, named.position || (named.rule ?? "")),
      );
    },
  ),
  flush: onTable(
    "Deletes all rules of a chain, or of the table.",
    { table, chain: optional(chain) },
    (nft, named) => done("Flushed the rules", nft.flush(named.chain)),
  ),
  get_policy: onTable(
    "Gives a chain's policy, or None.",
    { table, chain },
    async (nft, named) => (await nft.policy(named.chain)) ?? null,
  ),
  set_policy: onTable(
    "Sets the policy of a chain with a hook.",
    { table, chain, policy: chain },
    (nft, named) => nft.setPolicy(named.chain, named.policy).then(() => true),
  ),
};
