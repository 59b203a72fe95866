import { randomBytes } from "node:crypto";
import { join } from "node:path";
import {
  type ArgumentsOf,
  type ExecutionContext,
  ExecutionError,
  InvalidArgumentsError,
  oneOf,
  optional,
  withDefault,
} from "../../execution/index.ts";
import { isDirectory, matching } from "../../host/files/index.ts";
import { outputLines, runTool, toolFailure, tryTool } from "../../host/system/index.ts";
import { chainName, type FilterTable, saveRules } from "../common/packet-filter.ts";

export const familyParam = withDefault(
  oneOf("ipv4", "ip4", "ip", "ipv6", "ip6", "inet", "arp", "bridge", "netdev"),
  "ipv4",
);
export const hookParams = {
  table_type: optional(chainName),
  hook: optional(matching("a hook, such as input", /^\w[\w ".-]*$/)),
  priority: optional(matching("a priority, such as 0 or filter", /^[\w +-]+$/)),
};
export const USUAL_FILE = "/etc/nftables";

interface Chain {
  /** A base chain's `type … hook … priority …`. */
  readonly hook?: string;
  readonly policy?: string;
  readonly rules: { readonly text: string; readonly handle: number }[];
}

export class Nftables implements FilterTable {
  readonly tool = "nftables";
  readonly table: string;
  readonly family: string;
  /** As nft spells it. */
  readonly nftFamily: string;
  readonly #context: ExecutionContext;

  constructor({ table = "filter", family }: { table?: string; family: string }, context: ExecutionContext) {
    this.table = table;
    this.family = family;
    this.nftFamily = family.replace(/^ipv?4$/, "ip").replace("ipv6", "ip6");
    this.#context = context;
  }

  get #address(): string {
    return `${this.nftFamily} ${this.table}`;
  }

  run(command: string, ...options: string[]): Promise<string> {
    return runTool(this.#context, ["nft", ...options, "--", command]);
  }

  async tables(): Promise<string[]> {
    return outputLines(await this.run(`list tables ${this.nftFamily}`)).map(
      (line) => line.split(" ")[2] ?? "",
    );
  }

  async hasTable(): Promise<boolean> {
    return (await this.tables()).includes(this.table);
  }

  async alterTable(verb: "add" | "delete"): Promise<void> {
    await this.run(`${verb} table ${this.#address}`);
  }

  async hasChain(chain: string): Promise<boolean> {
    return (await this.#chains()).has(chain);
  }

  async newChain(
    chain: string,
    { table_type, hook, priority }: ArgumentsOf<typeof hookParams>,
  ): Promise<void> {
    const given = [table_type, hook, priority].filter((value) => value !== undefined);
    if (given.length % 3 !== 0)
      throw new InvalidArgumentsError("table_type, hook and priority are needed together.");
    await this.run(
      `add chain ${this.#address} ${chain}${hook ? ` { type ${table_type} hook ${hook} priority ${priority}; }` : ""}`,
    );
  }

  async deleteChain(chain: string): Promise<void> {
    await this.run(`flush chain ${this.#address} ${chain}; delete chain ${this.#address} ${chain}`);
  }

  async positions(chain?: string): Promise<number[]> {
    const chains = [...(await this.#chains())].filter(([name]) => name === (chain ?? name));
    return chains.flatMap(([, { rules }]) => rules.map(({ handle }) => handle));
  }

  async flush(chain?: string): Promise<void> {
    await this.run(chain ? `flush chain ${this.#address} ${chain}` : `flush table ${this.#address}`);
  }

  async policy(chain: string): Promise<string | undefined> {
    return (await this.#chains()).get(chain)?.policy;
  }

  async setPolicy(chain: string, policy: string): Promise<void> {
    const hook = (await this.#chains()).get(chain)?.hook;
    if (!hook)
      throw new ExecutionError(
        `Table ${this.table} has no chain ${chain} with a hook, and only such a chain has a policy.`,
      );
    await this.run(`add chain ${this.#address} ${chain} { ${hook}; policy ${policy.toLowerCase()}; }`);
  }

  /**
   * nft lists a rule in its own words, such as 22 for `{ ssh }`. To learn them, the rule is put for a moment into a
   * chain that no packet reaches.
   */
  async handleOf(chain: string, rule: string): Promise<number | undefined> {
    if (!rule) throw new InvalidArgumentsError("Describe the rule, with such arguments as jump and dport.");
    const rules = (await this.#chains()).get(chain)?.rules ?? [];
    if (rules.length === 0) return undefined;
    const probe = `brine_probe_${randomBytes(4).toString("hex")}`;
    const added = await tryTool(this.#context, [
      "nft",
      "--",
      `add chain ${this.#address} ${probe}; add rule ${this.#address} ${probe} ${rule}`,
    ]);
    // A rule can't be there while a chain or set that it names is missing.
    if (added.stderr.includes("No such file or directory")) return undefined;
    if (added.retcode !== 0) throw toolFailure("nft", added);
    try {
      const listed = (await this.#chains()).get(probe)?.rules[0]?.text;
      return rules.find(({ text }) => text === listed)?.handle;
    } finally {
      await this.deleteChain(probe);
    }
  }

  async hasRule(chain: string, rule: string): Promise<boolean> {
    return (await this.handleOf(chain, rule)) !== undefined;
  }

  async addRule(chain: string, rule: string, at: number | "first" | "last"): Promise<void> {
    const position = typeof at === "number" && at > 0 ? `position ${at} ` : "";
    await this.run(`${at === "last" ? "add" : "insert"} rule ${this.#address} ${chain} ${position}${rule}`);
  }

  async deleteRule(chain: string, which: string | number): Promise<void> {
    const handle = typeof which === "number" ? which : await this.handleOf(chain, which);
    if (handle === undefined) throw new ExecutionError(`Chain ${chain} has no rule '${which}'.`);
    await this.run(`delete rule ${this.#address} ${chain} handle ${handle}`);
  }

  async dump(): Promise<string> {
    return `#! nft -f\n\n${await this.run("list ruleset", "--stateless")}`;
  }

  async save(file = USUAL_FILE): Promise<boolean> {
    return saveRules(savedPath(file), await this.dump());
  }

  async #chains(): Promise<Map<string, Chain>> {
    const chains = new Map<string, Chain>();
    if (!(await this.hasTable())) return chains;
    const listing = await this.run(`list table ${this.#address}`, "--handle", "--stateless");
    for (const [, name = "", body = ""] of listing.matchAll(/^\tchain (\S+) \{[^\n]*\n(.*?)^\t\}/gms)) {
      const [, hook, policy] = /^\t\t(type .+?); policy (\w+);/m.exec(body) ?? [];
      const rules = Array.from(body.matchAll(/^\t\t(.*) # handle (\d+)$/gm), ([, text = "", handle]) => ({
        text,
        handle: Number(handle),
      }));
      chains.set(name, { hook, policy, rules });
    }
    return chains;
  }
}

/** In a folder, the file has the name that Salt gives it. */
export function savedPath(file: string): string {
  return isDirectory(file) ? join(file, "salt-all-in-one.nft") : file;
}
