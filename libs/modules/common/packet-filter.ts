import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import {
  defineState,
  either,
  flag,
  type Parameter,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath, matching, readLines, splitLines, writeHostFile } from "../../host/files/index.ts";
import { dict, isEqual } from "../../python/index.ts";

/** What the states of iptables and of nftables have in common. */

export const chainName = matching("the name of a table or chain", /^\w[\w./-]*$/);
export const tableParam = withDefault(chainName, "filter");
/** `True` for the system's usual file. */
export const saveParam = withDefault(either(flag, absolutePath), false);

/** One table of one family. Positions are iptables' rule numbers, or nftables' handles. */
export interface FilterTable {
  readonly tool: "iptables" | "nftables";
  readonly table: string;
  readonly family: string;
  hasChain(chain: string): Promise<boolean>;
  deleteChain(chain: string): Promise<void>;
  /** Of the whole table, without a chain. */
  positions(chain?: string): Promise<number[]>;
  flush(chain?: string): Promise<void>;
  policy(chain: string): Promise<string | undefined>;
  setPolicy(chain: string, policy: string): Promise<void>;
  hasRule(chain: string, rule: string): Promise<boolean>;
  /** `at` is a position, or an end of the chain. */
  addRule(chain: string, rule: string, at: number | "first" | "last"): Promise<void>;
  deleteRule(chain: string, which: string | number): Promise<void>;
  /** Writes all rules to the file, or the usual one, and says whether it had others. */
  save(file?: string): Promise<boolean>;
}

/** Writes only when the rules differ, comments and counters aside. */
export async function saveRules(path: string, content: string): Promise<boolean> {
  const rules = (lines: string[]) =>
    lines.filter((line) => /^[^#]/.test(line)).map((line) => line.replace(/ \[\d+:\d+\]$/, ""));
  if (isEqual(rules(await readLines(path)), rules(splitLines(content)))) return false;
  await mkdir(dirname(path), { recursive: true });
  await writeHostFile(path, content);
  return true;
}

interface Step {
  readonly isDone: boolean;
  /** The comment when it was done already, when it is due, and when it has been done. */
  readonly says: readonly [string, string, string];
  run(): Promise<void>;
}

/** Salt reports each change of these states under the key `locale`. */
export async function takeStep(
  filter: FilterTable,
  { name, save = false }: { name: string; save?: boolean | string },
  { isDone, says: [already, due, done], run }: Step,
  context: StateContext,
): Promise<StateResult> {
  if (context.test) return isDone ? unchanged(already) : { result: null, comment: due };
  if (!isDone) await run();
  const isSaved = save && (await filter.save(save === true ? undefined : save));
  const comment = `${isDone ? already : done}${isSaved ? `\nSaved the ${filter.tool} rules` : ""}`;
  return isDone ? unchanged(comment) : changed(context, comment, dict({ locale: name }));
}

export async function chainPresent(
  filter: FilterTable,
  chain: string,
  create: () => Promise<void>,
): Promise<Step> {
  const subject = `${filter.tool} ${chain} chain in ${filter.table} table for ${filter.family}`;
  return {
    isDone: await filter.hasChain(chain),
    says: [`${subject} already exists`, `${subject} needs to be created`, `${subject} was created`],
    run: create,
  };
}

async function chainAbsent(filter: FilterTable, chain: string): Promise<Step> {
  const subject = `${filter.tool} ${chain} chain in ${filter.table} table for ${filter.family}`;
  return {
    isDone: !(await filter.hasChain(chain)),
    says: [`${subject} is already absent`, `${subject} needs to be removed`, `${subject} was removed`],
    run: () => filter.deleteChain(chain),
  };
}

interface RuleRequest {
  readonly name: string;
  readonly chain: string;
  readonly rule: string;
}

export async function rulePresent(
  filter: FilterTable,
  { name, chain, rule }: RuleRequest,
  at: number | "first" | "last",
): Promise<Step> {
  const subject = `${filter.tool} rule for ${name}`;
  const detail = `(${chain} ${rule}) for ${filter.family}`;
  return {
    isDone: await filter.hasRule(chain, rule),
    says: [
      `${subject} already set ${detail}`,
      `${subject} needs to be set ${detail}`,
      `Set ${subject} ${detail}`,
    ],
    run: () => filter.addRule(chain, rule, at),
  };
}

/** A rule that is described goes wherever it stands, since another takes its position once it has gone. */
export async function ruleAbsent(
  filter: FilterTable,
  { name, chain, rule }: RuleRequest,
  position?: number,
): Promise<Step> {
  const subject = `${filter.tool} rule for ${name}`;
  const which = rule || (position ?? "");
  const detail = `(${chain} ${which}) for ${filter.family}`;
  return {
    isDone:
      typeof which === "number"
        ? !(await filter.positions(chain)).includes(which)
        : !(await filter.hasRule(chain, which)),
    says: [
      `${subject} already absent ${detail}`,
      `${subject} needs to be deleted ${detail}`,
      `Deleted ${subject} ${detail}`,
    ],
    async run() {
      do await filter.deleteRule(chain, which);
      while (typeof which === "string" && (await filter.hasRule(chain, which)));
    },
  };
}

async function policySet(filter: FilterTable, chain: string, policy: string): Promise<Step> {
  const subject = `${filter.tool} default policy for chain ${chain} on table ${filter.table} for ${filter.family}`;
  return {
    isDone: (await filter.policy(chain))?.toLowerCase() === policy.toLowerCase(),
    says: [
      `${subject} already set to ${policy}`,
      `${subject} needs to be set to ${policy}`,
      `Set ${subject} to ${policy}`,
    ],
    run: () => filter.setPolicy(chain, policy),
  };
}

export async function flushed(filter: FilterTable, chain: string | undefined): Promise<Step> {
  const subject = `${filter.tool} rules in ${chain ? `${chain} chain of ` : ""}${filter.table} table for ${filter.family}`;
  return {
    isDone: (await filter.positions(chain)).length === 0,
    says: [`There are no ${subject}`, `${subject} need to be flushed`, `Flushed ${subject}`],
    run: () => filter.flush(chain),
  };
}

/** The states that are alike for both tools. */
export function sharedStates(
  family: Parameter<string>,
  Table: new (place: { table: string; family: string }, context: StateContext) => FilterTable,
): StateModule {
  const place = { table: tableParam, family };
  return {
    chain_absent: defineState({
      doc: "Deletes a chain, with its rules.",
      params: { name: chainName, ...place },
      strict: true,
      async apply(named, context) {
        const filter = new Table(named, context);
        return takeStep(filter, named, await chainAbsent(filter, named.name), context);
      },
    }),
    set_policy: defineState({
      doc: "Sets what a chain that packets enter does with one that no rule decides on.",
      params: { name: text, ...place, chain: chainName, policy: chainName, save: saveParam },
      async apply(named, context) {
        const filter = new Table(named, context);
        return takeStep(filter, named, await policySet(filter, named.chain, named.policy), context);
      },
    }),
  };
}
