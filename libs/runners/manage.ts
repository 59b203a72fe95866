import { either, flag, listOf, number, optional, text, withDefault } from "../execution/index.ts";
import { listKeys, listMinions, type ReplyOf, resolveTarget, VERSION } from "../protocol/index.ts";
import { type Dict, dict, type Value } from "../python/index.ts";
import { changeInParts } from "./keys/change.ts";
import { defineQuery, type RunnerContext } from "./runner.ts";
import { byMinion, undecidedWarnings } from "./targets.ts";

type Minion = ReplyOf<typeof listMinions>[number];

export const targetText = either(text, listOf(text));
export const TARGET = { tgt: withDefault(targetText, "*"), tgt_type: withDefault(text, "glob") };

const STATUS = {
  ...TARGET,
  // Presence needs no ping, so Salt's two waits have nothing to bound.
  timeout: optional(number),
  gather_job_timeout: optional(number),
  evidence: withDefault(flag, false),
};

async function minionsIn(
  context: RunnerContext,
  named: { tgt: string | string[]; tgt_type: string },
): Promise<Minion[]> {
  const minions = (await context.host.ask(listMinions, {})).sort(byMinion);
  if (named.tgt === "*" && named.tgt_type === "glob") return minions;
  const target = { type: named.tgt_type, expr: named.tgt };
  const { matched, selection } = await context.host.ask(resolveTarget, { target, omitsGroups: true }, 60_000);
  for (const warning of undecidedWarnings(selection.undecided)) context.warn(warning);
  const selected = new Set(matched);
  return minions.filter(({ minion }) => selected.has(minion));
}

function listed(minions: readonly Minion[], connected: boolean, withEvidence: boolean): Value {
  const chosen = minions.filter((each) => each.connected === connected);
  return withEvidence
    ? new Map(chosen.map((each) => [each.minion, each.evidence]))
    : chosen.map((each) => each.minion);
}

export const status = defineQuery({
  doc: "Accepted minions, as up or down, from presence and with no ping. evidence=True says since when, and why.",
  right: "read",
  params: { output: withDefault(flag, true), ...STATUS },
  async run(named, context) {
    const minions = await minionsIn(context, named);
    return dict({ up: listed(minions, true, named.evidence), down: listed(minions, false, named.evidence) });
  },
});

export const up = defineQuery({
  doc: "The minions that are connected.",
  right: "read",
  params: STATUS,
  run: async (named, context) => listed(await minionsIn(context, named), true, named.evidence),
});

export const down = defineQuery({
  doc: "The accepted minions that are not connected. removekeys=True deletes their keys.",
  right: "read",
  params: { removekeys: withDefault(flag, false), ...STATUS },
  async run(named, context) {
    const minions = await minionsIn(context, named);
    if (named.removekeys) {
      const offline = new Set(minions.filter(({ connected }) => !connected).map(({ minion }) => minion));
      const { keys } = await context.host.ask(listKeys, {});
      await changeInParts(
        context.host,
        "delete",
        keys.filter(({ minion }) => offline.has(minion)),
      );
    }
    return listed(minions, false, named.evidence);
  },
});

export const present = defineQuery({
  doc: "The minions that are connected, among the ids in subset. show_ip=True adds the address of each.",
  right: "read",
  params: { subset: optional(listOf(text)), show_ip: withDefault(flag, false), ...TARGET },
  async run(named, context) {
    const subset = named.subset && new Set(named.subset.flatMap((ids) => ids.split(",")));
    const minions = (await minionsIn(context, named)).filter(
      (each) => each.connected && (subset?.has(each.minion) ?? true),
    );
    if (!named.show_ip) return listed(minions, true, false);
    return new Map(minions.map(({ minion, addresses }) => [minion, addresses.at(-1) ?? null]));
  },
});

export const connected = defineQuery({
  doc: "The minions that are connected, under the name of Salt's wheel function.",
  right: "read",
  params: {},
  run: async (_, context) => listed(await minionsIn(context, { tgt: "*", tgt_type: "glob" }), true, false),
});

export const versions = defineQuery({
  doc: "Minions by how their version compares with this installation's.",
  right: "read",
  params: TARGET,
  async run(named, context) {
    const groups = new Map<Value, Dict>();
    for (const { minion, connected, version } of await minionsIn(context, named)) {
      const label = connected ? versionLabel(version) : "Minion offline";
      groups.set(label, (groups.get(label) ?? dict()).set(minion, connected ? (version ?? null) : false));
    }
    return new Map<Value, Value>([...groups, ["Master", VERSION]]);
  },
});

function versionLabel(version: string | undefined): string {
  if (version === undefined) return "Version unknown";
  const order = version.localeCompare(VERSION, "en", { numeric: true });
  return order === 0 ? "Up to date" : order < 0 ? "Minion requires update" : "Minion newer than master";
}
