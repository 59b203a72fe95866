import {
  action,
  type ExecutionModule,
  flag,
  INVALID,
  InvalidArgumentsError,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  type JobVerb,
  rootFolder,
  Systemctl,
  type UnitFileVerb,
  unitName,
} from "../../host/systemd/index.ts";
import type { Dict, Value } from "../../python/index.ts";
import { globMatches } from "../../python/index.ts";

const off = withDefault(flag, false);
const root = optional(rootFolder);
const unmasking = { unmask: off, unmask_runtime: off };

function job(verb: JobVerb, doc: string) {
  return action(doc, { name: unitName, no_block: off, ...unmasking }, async (named, context) => {
    const systemctl = new Systemctl(context);
    await systemctl.liftMasks(named.name, named);
    await systemctl.control(verb, named.name, named.no_block);
    return true;
  });
}

function masking(verb: UnitFileVerb, doc: string) {
  return action(doc, { name: unitName, runtime: off, root }, async (named, context) => {
    await new Systemctl(context, named.root).changeUnitFile(verb, named.name, named.runtime);
    return true;
  });
}

function question(doc: string, ask: (systemctl: Systemctl, name: string) => Promise<Value>) {
  return query(doc, { name: unitName, root }, (named, context) =>
    ask(new Systemctl(context, named.root), named.name),
  );
}

function listing(doc: string, state?: string) {
  return query(doc, { root }, async (named, context) => {
    const units = await new Systemctl(context, named.root).unitFiles();
    return [...units.keys()].filter((name) => state === undefined || units.get(name) === state).sort();
  });
}

function propertyValue(key: string, value: string): Value {
  if (["Before", "After", "Wants"].includes(key)) return value.split(" ").filter(Boolean);
  if (!value.startsWith("{ ")) return value;
  const fields = value.slice(2, -2).split(" ; ");
  return new Map(fields.map((field) => field.split(/=(.*)/s)).map(([name = "", item = ""]) => [name, item]));
}

export const functions: ExecutionModule = {
  start: job("start", "Start a unit."),
  stop: job("stop", "Stop a unit."),
  restart: job("restart", "Restart a unit, or start it when it isn't running."),
  reload: job("reload", "Make a unit read its configuration again."),
  force_reload: job("force-reload", "Reload a running unit, or restart it when it can't reload."),
  status: query(
    "Tell whether a unit is active. For a glob, tell it of each matching unit.",
    { name: text, sig: optional(text) },
    async ({ name }, context) => {
      const systemctl = new Systemctl(context);
      if (unitName.convert(name) !== INVALID) return systemctl.isActive(name);
      if (!/[*?[]/.test(name))
        throw new InvalidArgumentsError(`'name' must be ${unitName.expects}, or a glob`);
      const statuses: Dict = new Map();
      for (const unit of (await systemctl.knownUnits()).sort()) {
        const isInstance = unitName.convert(unit) !== INVALID && !/@($|\.)/.test(unit);
        if (isInstance && globMatches(name, unit)) statuses.set(unit, await systemctl.isActive(unit));
      }
      return statuses;
    },
  ),
  enable: action(
    "Make a unit start at boot.",
    { name: unitName, no_block: off, ...unmasking, root },
    async (named, context) => {
      const systemctl = new Systemctl(context, named.root);
      await systemctl.liftMasks(named.name, named);
      await systemctl.changeUnitFile("enable", named.name);
      return true;
    },
  ),
  disable: action(
    "Keep a unit from starting at boot.",
    { name: unitName, no_block: off, root },
    async (named, context) => {
      await new Systemctl(context, named.root).changeUnitFile("disable", named.name);
      return true;
    },
  ),
  mask: masking("mask", "Make a unit impossible to start; with runtime=True, until the next boot."),
  unmask: masking("unmask", "Undo service.mask."),
  masked: query("Tell whether a unit is masked.", { name: unitName, runtime: off, root }, (named, context) =>
    new Systemctl(context, named.root).isMasked(named.name, named.runtime),
  ),
  enabled: question(
    "Tell whether a unit starts at boot.",
    async (units, name) => (await units.enablement(name)).enabled,
  ),
  disabled: question(
    "The opposite of service.enabled.",
    async (units, name) => !(await units.enablement(name)).enabled,
  ),
  available: question("Tell whether a unit exists.", (units, name) => units.isAvailable(name)),
  missing: question(
    "The opposite of service.available.",
    async (units, name) => !(await units.isAvailable(name)),
  ),
  show: question("Give a unit's properties.", async (units, name) => {
    return new Map(Array.from(await units.show(name), ([key, value]) => [key, propertyValue(key, value)]));
  }),
  get_all: listing("List the units that have a unit file."),
  get_enabled: listing("List the enabled units.", "enabled"),
  get_disabled: listing("List the disabled units.", "disabled"),
  get_static: listing("List the units that can't be enabled or disabled.", "static"),
  get_running: query("List the running units.", {}, async (_, context) =>
    (await new Systemctl(context).runningUnits()).sort(),
  ),
  offline: query("Tell whether systemd isn't running.", {}, (_, context) =>
    new Systemctl(context).isOffline(),
  ),
  systemctl_reload: action("Make systemd read its unit files again.", {}, async (_, context) => {
    await new Systemctl(context).reloadDaemon();
    return true;
  }),
};
