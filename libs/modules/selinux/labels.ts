import {
  type ArgumentsOf,
  InvalidArgumentsError,
  NotThereError,
  oneOf,
  optional,
  text,
} from "../../execution/index.ts";
import { entryAt, matching } from "../../host/files/index.ts";
import { type CommandRunner, runTool } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { policyName } from "./switches.ts";

/** The policy's labels for files and ports. */

export const FILE_TYPES = {
  a: "all files",
  f: "regular file",
  d: "directory",
  c: "character device",
  b: "block device",
  s: "socket",
  l: "symbolic link",
  p: "named pipe",
};
export const fileType = oneOf("a", "f", "d", "c", "b", "s", "l", "p");
export const fileSpec = matching("a pattern of paths, without spaces", /^[^\s\0-]\S*$/);
const level = optional(matching("a level, such as s0", /^\w[\w.,:-]*$/));

export const fileRuleParams = {
  name: fileSpec,
  filetype: optional(fileType),
  sel_type: optional(policyName),
  sel_user: optional(policyName),
  sel_level: level,
};
type FileRule = ArgumentsOf<typeof fileRuleParams>;

function parseContext(context: string) {
  const [sel_user, sel_role, sel_type, ...level] = context.split(":");
  return { sel_user, sel_role, sel_type, sel_level: level.join(":") };
}

function optionsOf(given: Record<string, string | undefined>): string[] {
  return Object.entries(given).flatMap(([option, value]) => (value ? [`--${option}`, value] : []));
}

/** The rule for this pattern that has all that is given. The site's own rules are listed last, and win. */
export async function findFileRule({ name, filetype, ...label }: Partial<FileRule>, runner: CommandRunner) {
  const rows = (await runTool(runner, ["semanage", "fcontext", "-l"])).matchAll(
    /^(\S+) +([a-z]+(?: [a-z]+)?) +(\S+) *$/gm,
  );
  const row = [...rows].findLast(
    ([, spec, type]) => spec === name && (!filetype || type === FILE_TYPES[filetype]),
  );
  if (!row) return undefined;
  const rule = { filespec: name, filetype: row[2], ...parseContext(row[3] ?? "") };
  return (["sel_type", "sel_user", "sel_level"] as const).every(
    (key) => !label[key] || label[key] === rule[key],
  )
    ? rule
    : undefined;
}

export function fileRuleCommand(verb: "add" | "modify" | "delete", rule: FileRule): string[] {
  const label =
    verb === "delete" ? {} : { type: rule.sel_type, seuser: rule.sel_user, range: rule.sel_level };
  return ["semanage", "fcontext", `--${verb}`, ...optionsOf({ ftype: rule.filetype, ...label }), rule.name];
}

/** restorecon's account of what it relabelled or, in a dry run, would. */
export async function restoreLabels(
  { name, recursive }: { name: string; recursive: boolean },
  how: "-n" | "-F",
  runner: CommandRunner,
): Promise<string> {
  if (!entryAt(name)) throw new NotThereError(`${name} does not exist.`);
  return (await runTool(runner, ["restorecon", "-v", how, ...(recursive ? ["-R"] : []), name])).trim();
}

export function describeRelabelling(account: string): Dict {
  const rows = account.matchAll(
    /^(?:Would relabel|Relabeled|restorecon reset) (.+) (?:from|context) (\S+?)(?: to |->)(\S+)$/gm,
  );
  const differing = (one: string, other: string) =>
    new Map(
      [...dict(parseContext(one))].filter(([key, value]) => dict(parseContext(other)).get(key) !== value),
    );
  return new Map(
    Array.from(rows, ([, path = "", old = "", now = ""]) => [
      path,
      dict({ old: differing(old, now), new: differing(now, old) }),
    ]),
  );
}

export const portQuery = {
  name: text,
  sel_type: optional(policyName),
  protocol: optional(text),
  port: optional(text),
};
export const portRuleParams = { ...portQuery, sel_range: level };
type PortRule = Partial<ArgumentsOf<typeof portRuleParams>>;

function portOf({ name = "", protocol: givenProtocol, port: givenPort }: PortRule) {
  const pattern = /^(tcp|udp|sctp|dccp)\/(\d+(?:-\d+)?)$/;
  const [, protocol, port] = pattern.exec(name) ?? pattern.exec(`${givenProtocol}/${givenPort}`) ?? [];
  if (protocol && port) return { protocol, port };
  throw new InvalidArgumentsError("Give a name such as tcp/8080, or else protocol and port.");
}

export async function findPortRule(rule: PortRule, runner: CommandRunner) {
  const wanted = portOf(rule);
  const rows = (await runTool(runner, ["semanage", "port", "-l"])).matchAll(/^(\w+) +(\w+) +(\d.*?) *$/gm);
  return Array.from(rows, ([, sel_type, protocol, port = ""]) => ({ sel_type, protocol, port })).find(
    ({ sel_type, protocol, port }) =>
      protocol === wanted.protocol &&
      port.split(", ").includes(wanted.port) &&
      sel_type === (rule.sel_type ?? sel_type),
  );
}

export function portRuleCommand(verb: "add" | "modify" | "delete", rule: PortRule): string[] {
  const { protocol, port } = portOf(rule);
  const label = verb === "delete" ? {} : { type: rule.sel_type, range: rule.sel_range };
  return ["semanage", "port", `--${verb}`, ...optionsOf({ proto: protocol, ...label }), port];
}
