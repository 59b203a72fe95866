import { shellSplit } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";

interface Chain {
  readonly policy: string;
  readonly packets: string;
  readonly bytes: string;
  readonly rules: string[];
}

/** Reads iptables-save's format: chains by name, in tables by name. */
export function parseSaved(saved: string): Map<string, Map<string, Chain>> {
  const tables = new Map<string, Map<string, Chain>>();
  let chains = new Map<string, Chain>();
  for (const line of saved.split("\n")) {
    const [, chain, policy = "", packets = "0", bytes = "0"] =
      /^:(\S+) (\S+)(?: \[(\d+):(\d+)\])?/.exec(line) ?? [];
    const [, owner = "", rule = ""] = /^(?:\[\d+:\d+\] )?-A (\S+) ?(.*)/.exec(line) ?? [];
    if (line.startsWith("*")) {
      chains = new Map();
      tables.set(line.slice(1).trim(), chains);
    } else if (chain) chains.set(chain, { policy, packets, bytes, rules: [] });
    else chains.get(owner)?.rules.push(rule);
  }
  return tables;
}

/** The keys under which Salt gives the options that iptables-save abbreviates. */
const LONG_NAMES = new Map(
  Object.entries({
    p: "protocol",
    s: "source",
    d: "destination",
    j: "jump",
    g: "goto",
    i: "in-interface",
    o: "out-interface",
    m: "match",
    f: "fragment",
    dport: "destination_port",
    sport: "source_port",
    dports: "destination-ports",
    sports: "source-ports",
  }),
);

function describeRule(rule: string): Map<string, string[]> {
  const options = new Map<string, string[]>();
  const words = shellSplit(rule);
  const isFlag = (word: string) => /^(--?[a-z][\w-]*|!)$/.test(word);
  for (const [at, word] of words.entries()) {
    if (!isFlag(word) || word === "!") continue;
    const end = words.findIndex((later, index) => index > at && isFlag(later));
    const value = [
      ...(words[at - 1] === "!" ? ["!"] : []),
      ...words.slice(at + 1, end < 0 ? undefined : end),
    ];
    const short = word.replace(/^-+/, "");
    const key = LONG_NAMES.get(short) ?? short;
    options.set(key, [...(options.get(key) ?? []), value.join(" ")]);
  }
  return options;
}

export function describeSaved(saved: string): Dict {
  const describeChain = ({ policy, packets, bytes, rules: lines }: Chain) => {
    const rules = lines.map(describeRule);
    const commented = rules.flatMap((rule) =>
      (rule.get("comment") ?? []).map((comment) => [comment, rule] as const),
    );
    return dict({
      policy,
      "packet count": packets,
      "byte count": bytes,
      rules,
      rules_comment: new Map(commented),
    });
  };
  return new Map(
    Array.from(parseSaved(saved), ([table, chains]) => [
      table,
      new Map(Array.from(chains, ([name, chain]) => [name, describeChain(chain)])),
    ]),
  );
}
