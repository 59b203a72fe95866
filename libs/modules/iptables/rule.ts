import { InvalidArgumentsError } from "../../execution/index.ts";
import { type Dict, pythonStr, type Value } from "../../python/index.ts";

/** The options of targets in iptables-extensions(8) and xtables-addons(8). They count only after `--jump`. */
const TARGET_OPTIONS = new RegExp(
  `^(${[
    "(add|del)-set|exist|timeout|(and|or|xor|set|save|restore)-mark|(and|or|xor|set)-tos|(and|or)-mask",
    "set-(class|dscp|dscp-class|mss|xmark|mac)|(ct|nf)?mask|(ct|exp)events|helper|notrack|zone|restore|selctx",
    "(log|nflog|ulog|hmark|led|rateest|queue|ttl|hl)-(?!(eq|gt|lt|delta|bps\\d?|pps\\d?)$).+",
    "to(-destination|-source|-ports?)?|persistent|random(-fully)?|reject-with|on-(ip|port)|tproxy-mark|(src|dst)-pfx",
    "checksum-fill|clamp-mss-to-pmtu|ecn-tcp-remove|strip-options|gateway|label|type|nodst",
    "new|clustermac|hashmode|hash-init|local-node|total-nodes",
    "addr|delude|honeypot|prefix|reset|reuse|shift|static|tarpit|tname|ttl",
  ].join("|")})$`,
);
const NEGATION = /^(!\s*|not\s+)/;

function quoted(value: string): string {
  return `"${value.replace(/["\\]/g, "\\$&")}"`;
}

function option(flag: string, given: Value): string {
  const items = [given ?? ""].flat().map(pythonStr);
  const value = items.map((item) => item.replace(NEGATION, "")).join();
  return `${items.some((item) => NEGATION.test(item)) ? "! " : ""}${flag} ${value}`.trim();
}

/** Turns a state's keywords into iptables' options, in an order in which each follows the module that it is for. */
export function buildRule(keywords: Dict): string {
  const rest = new Map(Array.from(keywords, ([key, value]) => [pythonStr(key), value]));
  const words: string[] = [];
  const take = (key: string, emit: (value: Value) => string | string[]) => {
    const value = rest.get(key);
    if (value !== undefined && rest.delete(key)) words.push(...[emit(value)].flat());
  };
  const using = (module: string) => (words.includes(`-m ${module}`) ? [] : [`-m ${module}`]);
  const itemsOf = (value: Value) => [value].flat().map(pythonStr);

  take("if", (value) => option("-i", value));
  take("of", (value) => option("-o", value));
  if (rest.get("match") !== "policy") take("proto", (value) => option("-p", value));
  for (const key of ["protocol", "p"]) take(key, (value) => option("-p", value));
  for (const module of itemsOf(rest.get("match") ?? []).flatMap((names) => names.split(/\s*,\s*/))) {
    words.push(`-m ${module}`);
    if (/^(pknock|quota2|recent)$/.test(module)) take("name_", (value) => option("--name", value));
  }
  rest.delete("match");
  take("match-set", (value) => itemsOf(value).map((set) => `-m set ${option("--match-set", set)}`));
  take("connstate", (value) => [...using("state"), option("--state", value)]);
  for (const key of ["dport", "sport"]) take(key, (value) => option(`--${key}`, value));
  for (const key of ["dports", "sports"])
    take(key, (value) => [...using("multiport"), option(`--${key}`, value)]);
  take("comment", (value) => [...using("comment"), `--comment ${quoted(pythonStr(value))}`]);
  take("set", (value) => (value ? option("--match-set", value) : "--set"));

  const jumps: string[] = [];
  const targetOptions: string[] = [];
  for (const [key, value] of rest) {
    if (!/^\w[\w-]*$/.test(key)) throw new InvalidArgumentsError(`'${key}' can't be an option of iptables.`);
    const given = pythonStr(value ?? "");
    // These take two words; any other value is one, such as a log's prefix.
    const isOneWord = /[\s"'\\]/.test(given) && !/^(add|del)-set$/.test(key);
    if (["j", "jump", "target"].includes(key)) jumps.push(`--jump ${given}`);
    else if (TARGET_OPTIONS.test(key))
      targetOptions.push(`--${key} ${isOneWord ? quoted(given) : given}`.trim());
    else words.push(option(key.length === 1 ? `-${key}` : `--${key}`, value));
  }
  return [...words, ...jumps, ...targetOptions].join(" ");
}
