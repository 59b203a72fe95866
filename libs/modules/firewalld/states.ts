import {
  type ArgumentsOf,
  defineState,
  flag,
  INVALID,
  listOf,
  parameter,
  type StateContext,
  type StateModule,
  type StateResult,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { singleLine } from "../../host/files/index.ts";
import { type Dict, dict, type Value } from "../../python/index.ts";
import { describeForward, forwardSpec, NotRunningError, objectName, Scope } from "./command.ts";

const off = withDefault(flag, false);
const items = withDefault(listOf(singleLine), []);
const forward = parameter("a forward, as in 80:8080:tcp or 80:8080:tcp:192.0.2.1", (value) => {
  const [, port = "", toPort = "", protocol, address] =
    /^([\d-]+):([\d-]*):(\w+)(?::([\w.:]*))?$/.exec(String(value)) ?? [];
  return protocol ? forwardSpec(port, toPort, protocol, address) : INVALID;
});

const zoneParams = {
  name: objectName,
  default: off,
  masquerade: off,
  block_icmp: items,
  prune_block_icmp: off,
  ports: items,
  prune_ports: off,
  port_fwd: withDefault(listOf(forward), []),
  prune_port_fwd: off,
  services: items,
  prune_services: off,
  interfaces: items,
  prune_interfaces: off,
  sources: items,
  prune_sources: off,
  rich_rules: items,
  prune_rich_rules: off,
};

/** One list of a zone or service. */
interface Setting {
  /** Its key in the changes. */
  readonly key: string;
  /** firewall-cmd's word for one item. */
  readonly noun: string;
  readonly wanted: string[];
  readonly prune: boolean;
}

const ZONE_NOUNS = {
  block_icmp: "icmp-block",
  ports: "port",
  port_fwd: "forward-port",
  services: "service",
  interfaces: "interface",
  sources: "source",
  rich_rules: "rich-rule",
} as const;

function settingsOf(named: ArgumentsOf<typeof zoneParams>): Setting[] {
  return (Object.keys(ZONE_NOUNS) as (keyof typeof ZONE_NOUNS)[])
    .map((key) => ({
      key: key === "block_icmp" ? "icmp_types" : key,
      noun: ZONE_NOUNS[key],
      wanted: named[key],
      prune: named[`prune_${key}`],
    }))
    .filter(({ wanted, prune }) => wanted.length > 0 || prune);
}

/** firewalld quotes and orders the parts of a rich rule in its own way. */
function gist(item: string): string {
  const parts = item
    .replace(/["']/g, "")
    .replace(/\bnot\b/gi, "not")
    .split(/\s+(?![\w-]+=|not\b)/);
  return parts
    .map((part) => part.split(/\s+/).sort().join(" "))
    .sort()
    .join();
}

async function compare(scope: Scope, { noun, wanted, prune }: Setting, present: string[]) {
  const missing: string[] = [];
  for (const item of new Set(wanted)) {
    const mayBeRespelled = present.length > 0 && (noun === "rich-rule" || noun === "port");
    if (!present.includes(item) && !(mayBeRespelled && (await scope.query(`${noun}=${item}`))))
      missing.push(item);
  }
  const surplus = prune ? present.filter((item) => !wanted.map(gist).includes(gist(item))) : [];
  return { missing, surplus };
}

/** Brings one list of the saved configuration in line, and notes that in `changes`. */
async function settle(scope: Scope, setting: Setting, old: string[], changes: Dict, { test }: StateContext) {
  const { key, noun, wanted } = setting;
  const { missing, surplus } = await compare(scope, setting, old);
  if (missing.length + surplus.length === 0) return;
  if (!test) {
    for (const item of surplus) await scope.run(`--remove-${noun}=${item}`);
    // A range that has gone may have held a wanted port.
    for (const item of surplus.length > 0 ? wanted : missing)
      await scope.run(`--${noun === "interface" ? "change" : "add"}-${noun}=${item}`);
  }
  const shown = (list: string[]): Value => (noun === "forward-port" ? list.map(describeForward) : list);
  changes.set(key, dict({ old: shown(old), new: shown(setting.prune ? wanted : [...old, ...missing]) }));
}

async function converge(
  name: string,
  context: StateContext,
  configure: (changes: Dict) => Promise<void>,
): Promise<StateResult> {
  const changes = dict();
  try {
    await configure(changes);
  } catch (error) {
    if (!context.test || !(error instanceof NotRunningError)) throw error;
    return { result: null, comment: `firewalld isn't running yet, so '${name}' can't be compared.` };
  }
  if (changes.size === 0) return unchanged(`'${name}' is already in the desired state.`);
  if (context.test) return changed(context, `Configuration for '${name}' will change.`, changes);
  await new Scope(context).run("--reload");
  return changed(context, `'${name}' was configured.`, changes);
}

async function configureZone(named: ArgumentsOf<typeof zoneParams>, changes: Dict, context: StateContext) {
  const { name, masquerade } = named;
  const daemon = new Scope(context);
  const saved = new Scope(context, { permanent: true });
  const zone = new Scope(context, { permanent: true, zone: name });
  const alter = async (scope: Scope, option: string) => context.test || (await scope.run(option));
  const zones = await saved.list("--get-zones");
  const isNew = !zones.includes(name);
  if (isNew) {
    await alter(saved, `--new-zone=${name}`);
    changes.set(name, dict({ old: zones, new: name }));
  }
  if (masquerade !== (!isNew && (await zone.query("masquerade")))) {
    await alter(zone, masquerade ? "--add-masquerade" : "--remove-masquerade");
    changes.set(
      "masquerade",
      dict({ old: "", new: `Masquerading successfully ${masquerade ? "set" : "disabled"}.` }),
    );
  }
  for (const setting of settingsOf(named))
    await settle(zone, setting, isNew ? [] : await zone.list(`--list-${setting.noun}s`), changes, context);
  if (changes.size === 0 && !(await isInForce(named, context)))
    changes.set("runtime", "reloaded from the saved configuration");
  const usual = named.default ? await daemon.run("--get-default-zone") : name;
  if (usual === name) return;
  // The daemon knows a new zone only after a reload.
  await alter(daemon, "--reload");
  await alter(daemon, `--set-default-zone=${name}`);
  changes.set("default", dict({ old: usual, new: name }));
}

/** Other programs add to the running zone, so only what it lacks counts. */
async function isInForce(named: ArgumentsOf<typeof zoneParams>, context: StateContext): Promise<boolean> {
  if (!(await new Scope(context).list("--get-zones")).includes(named.name)) return false;
  const running = new Scope(context, { zone: named.name });
  for (const setting of settingsOf(named)) {
    if ((await compare(running, setting, await running.list(`--list-${setting.noun}s`))).missing.length > 0)
      return false;
  }
  return !named.masquerade || running.query("masquerade");
}

const present = defineState({
  doc: "Configures a zone, permanently and in the running firewall. Each prune_ argument removes what its list doesn't name.",
  params: zoneParams,
  strict: true,
  apply: (named, context) =>
    converge(named.name, context, (changes) => configureZone(named, changes, context)),
});

const service = defineState({
  doc: "Defines a service with exactly these ports and protocols.",
  params: { name: objectName, ports: items, protocols: items },
  strict: true,
  apply: ({ name, ports, protocols }, context) =>
    converge(name, context, async (changes) => {
      const saved = new Scope(context, { permanent: true });
      const isNew = !(await saved.list("--get-services")).includes(name);
      if (isNew && !context.test) await saved.run(`--new-service=${name}`);
      if (isNew) changes.set("service", dict({ old: null, new: name }));
      const scope = new Scope(context, { permanent: true, service: name });
      for (const [noun, wanted] of Object.entries({ port: ports, protocol: protocols })) {
        const old = isNew ? [] : await scope.list(`--get-${noun}s`);
        await settle(scope, { key: `${noun}s`, noun, wanted, prune: true }, old, changes, context);
      }
    }),
});

export const states: StateModule = { present, service };
