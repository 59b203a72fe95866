import { type ArgumentsOf, anyValue, listOf, optional, withDefault } from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";

/** A semicolon or a line break would begin another command. */
export const ruleText = matching("part of one nftables rule, without a semicolon", /^[^;\r\n\0]+$/);
const part = optional(ruleText);
const parts = optional(listOf(ruleText));

export const ruleParams = {
  if: part,
  of: part,
  proto: part,
  connstate: parts,
  "icmp-type": parts,
  pkttype: parts,
  counter: withDefault(anyValue, false),
  source: part,
  saddr: part,
  destination: part,
  daddr: part,
  dport: parts,
  sport: parts,
  dports: parts,
  sports: parts,
  jump: part,
  j: part,
  target: part,
  "redirect-to": part,
  "to-port": part,
  "to-ports": part,
  "to-source": part,
  "to-destination": part,
  "reject-with": part,
};

/** The clauses are in Salt's order, so that the rules which it added are found. */
export function buildRule(given: ArgumentsOf<typeof ruleParams>): string {
  const { proto } = given;
  const clause = (lead: string, value: string | undefined) => value && `${lead} ${value}`;
  const among = (lead: string, items: string[] | undefined) => items && `${lead} { ${items.join(", ")} }`;
  const address = (side: string, value: string | undefined) =>
    clause(`${value?.includes(":") ? "ip6" : "ip"} ${side}`, value);
  const ports = (side: string, items: string[] | undefined) =>
    among(
      `${proto ?? "th"} ${side}`,
      items?.map((item) => item.replaceAll(":", "-")),
    );
  const ofProtocol = [
    ports("dport", given.dport),
    ports("sport", given.sport),
    ports("dport", given.dports),
    ports("sport", given.sports),
  ];
  const icmp = among(/v6/.test(proto ?? "") ? "icmpv6 type" : "icmp type", given["icmp-type"]);
  const verdict = (given.target ?? given.jump ?? given.j)?.replace(
    /^(ACCEPT|DROP|REJECT|RETURN|LOG|MASQUERADE|REDIRECT|[SD]NAT)$/,
    (word) => word.toLowerCase(),
  );
  const ending = [
    clause("redirect to", given["redirect-to"] ?? given["to-port"]),
    given["to-ports"] && `to :${given["to-ports"]}`,
    clause("to", (given["to-source"] ?? given["to-destination"])?.replace(/^to /, "")),
    clause("reject with", given["reject-with"]),
  ]
    .filter(Boolean)
    .join(" ");
  return [
    clause("meta iifname", given.if),
    clause("meta oifname", given.of),
    among(
      "ct state",
      given.connstate?.map((state) => state.toLowerCase()),
    ),
    icmp,
    among("meta pkttype", given.pkttype),
    given.counter !== false && "counter",
    address("saddr", given.saddr ?? given.source),
    address("daddr", given.daddr ?? given.destination),
    ...ofProtocol,
    !icmp && !ofProtocol.some(Boolean) && clause("meta l4proto", proto),
    verdict && !ending.startsWith(verdict) && (ending ? verdict.replace(/ to$/, "") : verdict),
    ending,
  ]
    .filter(Boolean)
    .join(" ");
}
