import { action, type ExecutionModule, flag, optional, withDefault } from "../../execution/index.ts";
import { singleLine } from "../../host/files/index.ts";
import type { Dict } from "../../python/index.ts";
import { describeForward, forwardSpec, objectName, Scope } from "./command.ts";

const on = withDefault(flag, true);
const permanent = on;
const anyZone = { zone: optional(objectName), permanent };

function plain(doc: string, option: string) {
  return action(doc, {}, (_, context) => new Scope(context).run(option));
}

function known(what: string) {
  return action(
    `Lists the ${what.replace("icmptypes", "ICMP types")} that firewalld knows.`,
    { permanent },
    (named, context) => new Scope(context, named).list(`--get-${what}`),
  );
}

function listing(noun: string) {
  return action(`Lists a zone's ${noun.replace("-", " ")}s.`, anyZone, (named, context) =>
    new Scope(context, named).list(`--list-${noun}s`),
  );
}

/** `argument` is Salt's name for the item. */
function altering(doc: string, option: string, argument: string) {
  return action(doc, { zone: objectName, [argument]: singleLine, permanent }, (named, context) =>
    new Scope(context, named as { zone: string; permanent: boolean }).run(`--${option}=${named[argument]}`),
  );
}

function alteringServices(doc: string, verb: string) {
  return action(doc, { service: objectName, ...anyZone }, ({ service, ...scope }, context) =>
    new Scope(context, scope).run(`--${verb}-service=${service}`),
  );
}

function alteringForwards(doc: string, verb: string) {
  const params = {
    zone: objectName,
    src: singleLine,
    dest: singleLine,
    proto: withDefault(singleLine, "tcp"),
    dstaddr: withDefault(singleLine, ""),
    permanent,
  };
  return action(doc, params, (named, context) =>
    new Scope(context, named).run(
      `--${verb}-forward-port=${forwardSpec(named.src, named.dest, named.proto, named.dstaddr)}`,
    ),
  );
}

function defining(doc: string, option: string, argument: string) {
  return action(doc, { [argument]: objectName, restart: on }, async (named, context) => {
    const said = await new Scope(context, { permanent: true }).run(`--${option}=${named[argument]}`);
    return named.restart ? new Scope(context).run("--reload") : said;
  });
}

/** The functions for a service's ports, or its protocols. */
function ofService(noun: string): ExecutionModule {
  const changing = (doc: string, verb: string) =>
    action(doc, { service: objectName, [noun]: singleLine }, (named, context) =>
      new Scope(context, { permanent: true, service: `${named.service}` }).run(
        `--${verb}-${noun}=${named[noun]}`,
      ),
    );
  return {
    [`get_service_${noun}s`]: action(
      `Lists a service's ${noun}s.`,
      { service: objectName },
      ({ service }, context) => new Scope(context, { permanent: true, service }).list(`--get-${noun}s`),
    ),
    [`add_service_${noun}`]: changing(`Adds a ${noun} to a service.`, "add"),
    [`remove_service_${noun}`]: changing(`Takes a ${noun} from a service.`, "remove"),
  };
}

/** Each zone is a heading, with indented `name: words` lines. Lines with a tab continue the one before. */
function describeZones(listed: string): Map<string, Dict> {
  const zones = new Map<string, Dict>();
  for (const block of listed.split(/\n(?=\S)/)) {
    const settings = block.matchAll(/^ +([^:\n]+):(.*(?:\n\t.*)*)/gm);
    const split = (value: string) =>
      value
        .trim()
        .split(value.includes("\n") ? /\n\t/ : /\s+/)
        .filter(Boolean);
    zones.set(
      block.split(/\s/)[0] ?? "",
      new Map(Array.from(settings, ([, key = "", value = ""]) => [key, split(value)])),
    );
  }
  return zones;
}

export const functions: ExecutionModule = {
  version: plain("Gives the version of firewalld.", "--version"),
  reload_rules: plain("Puts the permanent configuration in force.", "--reload"),
  make_permanent: plain("Saves the running configuration as the permanent one.", "--runtime-to-permanent"),
  default_zone: plain("Names the default zone.", "--get-default-zone"),
  set_default_zone: action("Sets the default zone.", { zone: objectName }, ({ zone }, context) =>
    new Scope(context).run(`--set-default-zone=${zone}`),
  ),
  get_zones: known("zones"),
  get_services: known("services"),
  get_icmp_types: known("icmptypes"),
  list_zones: action("Gives the settings of every zone.", { permanent }, async (named, context) =>
    describeZones(await new Scope(context, named).run("--list-all-zones")),
  ),
  list_all: action("Gives the settings of a zone.", anyZone, async (named, context) =>
    describeZones(await new Scope(context, named).run("--list-all")),
  ),
  new_zone: defining("Creates a zone.", "new-zone", "zone"),
  delete_zone: defining("Deletes a zone.", "delete-zone", "zone"),
  new_service: defining("Defines a service.", "new-service", "name"),
  delete_service: defining("Deletes a service's definition.", "delete-service", "name"),
  ...ofService("port"),
  ...ofService("protocol"),
  list_services: listing("service"),
  add_service: alteringServices("Allows a service in a zone.", "add"),
  remove_service: alteringServices("Stops allowing a service in a zone.", "remove"),
  get_masquerade: action("Tells whether a zone masquerades.", anyZone, (named, context) =>
    new Scope(context, named).query("masquerade"),
  ),
  add_masquerade: action("Has a zone masquerade.", anyZone, (named, context) =>
    new Scope(context, named).run("--add-masquerade"),
  ),
  remove_masquerade: action("Stops a zone from masquerading.", anyZone, (named, context) =>
    new Scope(context, named).run("--remove-masquerade"),
  ),
  list_ports: listing("port"),
  add_port: altering("Opens a port, such as 443/tcp, in a zone.", "add-port", "port"),
  remove_port: altering("Closes a port in a zone.", "remove-port", "port"),
  list_port_fwd: action("Describes a zone's forwarded ports.", anyZone, async (named, context) =>
    (await new Scope(context, named).list("--list-forward-ports")).map(describeForward),
  ),
  add_port_fwd: alteringForwards("Forwards a port in a zone.", "add"),
  remove_port_fwd: alteringForwards("Stops forwarding a port in a zone.", "remove"),
  list_icmp_block: listing("icmp-block"),
  block_icmp: altering("Blocks an ICMP type in a zone.", "add-icmp-block", "icmp"),
  allow_icmp: altering("Stops blocking an ICMP type in a zone.", "remove-icmp-block", "icmp"),
  get_interfaces: listing("interface"),
  add_interface: altering("Binds an interface to a zone.", "add-interface", "interface"),
  change_interface: altering("Moves an interface to a zone.", "change-interface", "interface"),
  remove_interface: altering("Unbinds an interface from a zone.", "remove-interface", "interface"),
  get_sources: listing("source"),
  add_source: altering("Binds a source address to a zone.", "add-source", "source"),
  remove_source: altering("Unbinds a source address from a zone.", "remove-source", "source"),
  get_rich_rules: listing("rich-rule"),
  add_rich_rule: altering("Adds a rich rule to a zone.", "add-rich-rule", "rule"),
  remove_rich_rule: altering("Takes a rich rule from a zone.", "remove-rich-rule", "rule"),
};
