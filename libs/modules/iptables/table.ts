import {
  type ExecutionContext,
  ExecutionError,
  InvalidArgumentsError,
  oneOf,
  withDefault,
} from "../../execution/index.ts";
import { compilePattern, joinLines, limitingTime, splitLines } from "../../host/files/index.ts";
import { runTool, shellSplit, toolFailure, tryTool } from "../../host/system/index.ts";
import { pythonStr } from "../../python/index.ts";
import { type FilterTable, saveRules } from "../common/packet-filter.ts";
import { parseSaved } from "./saved.ts";

export const familyParam = withDefault(oneOf("ipv4", "ipv6"), "ipv4");

/** By `os_family`, for IPv4 and for IPv6. */
const RULE_FILES = new Map([
  ["Debian", ["/etc/iptables/rules.v4", "/etc/iptables/rules.v6"]],
  ["RedHat", ["/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"]],
  ["Arch", ["/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"]],
]);
/** A rule can't be there while a chain or set that it names is missing. */
const NAMES_THE_MISSING = /does(n't| not) exist|Couldn't load target|No chain\/target\/match/;

export class Iptables implements FilterTable {
  readonly tool = "iptables";
  readonly table: string;
  readonly family: string;
  readonly program: string;
  readonly #context: ExecutionContext;

  constructor({ table = "filter", family }: { table?: string; family: string }, context: ExecutionContext) {
    this.table = table;
    this.family = family;
    this.program = family === "ipv6" ? "ip6tables" : "iptables";
    this.#context = context;
  }

  dump(): Promise<string> {
    return runTool(this.#context, [`${this.program}-save`]);
  }

  async hasChain(chain: string): Promise<boolean> {
    return (await this.#chains()).has(chain);
  }

  newChain(chain: string): Promise<void> {
    return this.#run("-N", chain);
  }

  /** In one transaction, so that a chain that is still jumped to keeps its rules. */
  async deleteChain(chain: string): Promise<void> {
    const stdin = joinLines([`*${this.table}`, `-F ${chain}`, `-X ${chain}`, "COMMIT"]);
    await runTool(this.#context, [`${this.program}-restore`, "--wait", "--noflush"], { stdin });
  }

  async positions(chain?: string): Promise<number[]> {
    const chains = [...(await this.#chains())].filter(([name]) => name === (chain ?? name));
    return chains.flatMap(([, { rules }]) => rules.map((_, at) => at + 1));
  }

  flush(chain?: string): Promise<void> {
    return this.#run("-F", ...(chain ? [chain] : []));
  }

  async policy(chain: string): Promise<string | undefined> {
    return (await this.#chains()).get(chain)?.policy;
  }

  setPolicy(chain: string, policy: string): Promise<void> {
    return this.#run("-P", chain, policy.toUpperCase());
  }

  async hasRule(chain: string, rule: string): Promise<boolean> {
    if (!rule) throw new InvalidArgumentsError("Describe the rule, with such arguments as jump and dport.");
    const result = await tryTool(this.#context, this.#argv(["-C", chain, ...shellSplit(rule)]));
    if (result.retcode > 1 && !NAMES_THE_MISSING.test(result.stderr)) throw toolFailure(this.program, result);
    return result.retcode === 0;
  }

  /** A negative position counts from the end: -1 is before the last rule. */
  async addRule(chain: string, rule: string, at: number | "first" | "last"): Promise<void> {
    if (at === "last") return this.#run("-A", chain, ...shellSplit(rule));
    let position = at === "first" ? 1 : at;
    if (position < 0) position = Math.max(1, (await this.positions(chain)).length + position + 1);
    return this.#run("-I", chain, `${position}`, ...shellSplit(rule));
  }

  deleteRule(chain: string, which: string | number): Promise<void> {
    return this.#run("-D", chain, ...shellSplit(`${which}`));
  }

  usualFile(): string {
    const files = RULE_FILES.get(pythonStr(this.#context.grains().get("os_family") ?? ""));
    const file = files?.[this.family === "ipv6" ? 1 : 0];
    if (!file) throw new ExecutionError("This system has no usual file for iptables rules. Give a path.");
    return file;
  }

  async save(file = this.usualFile()): Promise<boolean> {
    const filters = [(await this.#context.call("config.option", ["iptables.save_filters"])) || []]
      .flat()
      .map(pythonStr);
    const lines = splitLines(await this.dump());
    const kept = limitingTime(() => {
      const patterns = filters.map((filter) => compilePattern(filter));
      return lines.filter((line) => !patterns.some((pattern) => pattern.test(line)));
    });
    return saveRules(file, joinLines(kept));
  }

  /** Unlike iptables-save, `-S` also lists the built-in chains of a table that nothing has used yet. */
  async #chains() {
    const listing = await runTool(this.#context, this.#argv(["-S"]));
    const asSaved = listing.replace(/^-P (\S+) (\S+)/gm, ":$1 $2").replace(/^-N (\S+)/gm, ":$1 -");
    return parseSaved(`*${this.table}\n${asSaved}`).get(this.table) ?? new Map<string, never>();
  }

  #argv(words: string[]): string[] {
    return [this.program, "--wait", "-t", this.table, ...words];
  }

  async #run(...words: string[]): Promise<void> {
    await runTool(this.#context, this.#argv(words));
  }
}
