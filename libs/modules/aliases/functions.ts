import { action, type ExecutionContext, type ExecutionModule, query } from "../../execution/index.ts";
import { joinLines, readLines, writeHostFile } from "../../host/files/index.ts";
import { runTool, which } from "../../host/system/index.ts";
import { aliasName, aliasTarget } from "../common/mail-aliases.ts";

/** An alias with its continuation lines, or any other line. */
interface Entry {
  readonly written: string;
  readonly alias?: string;
  readonly target: string;
  readonly comment: string;
}

function aliasesPath({ opts }: ExecutionContext): string {
  const configured = opts.get("aliases.file");
  return typeof configured === "string" ? configured : "/etc/aliases";
}

async function readEntries(context: ExecutionContext): Promise<Entry[]> {
  const lines = await readLines(aliasesPath(context));
  return (lines.length > 0 ? lines.join("\n").split(/\n(?![ \t]+[^\s#])/) : []).map((written) => {
    const [, alias, rest = ""] = /^([^\s:#][^:\n]*?)\s*:(.*)$/s.exec(written) ?? [];
    const [, target = rest.trim(), comment = ""] =
      /^((?:"[^"]*"|[^"])*?)(\s+#[^\n]*)?$/s.exec(rest.trim()) ?? [];
    return { written, alias, target: target.replace(/\s*\n\s*/g, " "), comment };
  });
}

/** Mail servers ignore the case of an alias. */
const isNamed = (alias: string) => (entry: Entry) => entry.alias?.toLowerCase() === alias.toLowerCase();

async function hasTarget(alias: string, target: string, context: ExecutionContext): Promise<boolean> {
  const spaced = (list: string) => list.replace(/\s*,\s*/g, ", ");
  const entries = (await readEntries(context)).filter(isNamed(alias));
  return entries.length > 0 && entries.every((entry) => spaced(entry.target) === spaced(target));
}

/** Without a target, it removes the alias. If the server's database can't be rebuilt, the file is put back. */
async function rewrite(alias: string, target: string | undefined, context: ExecutionContext): Promise<true> {
  const entries = await readEntries(context);
  const first = entries.find(isNamed(alias));
  if (target === undefined ? !first : await hasTarget(alias, target, context)) return true;
  const replacement = target === undefined ? [] : [`${alias}: ${target}${first?.comment ?? ""}`];
  const lines = entries.flatMap((entry) =>
    entry === first ? replacement : isNamed(alias)(entry) ? [] : entry.written,
  );
  const path = aliasesPath(context);
  await writeHostFile(path, joinLines(first ? lines : [...lines, ...replacement]));
  try {
    if (which("newaliases")) await runTool(context, ["newaliases"]);
  } catch (error) {
    await writeHostFile(path, joinLines(entries.map(({ written }) => written)));
    throw error;
  }
  return true;
}

const targeting = { alias: aliasName, target: aliasTarget };

export const functions: ExecutionModule = {
  list_aliases: query(
    "Gives the target of each mail alias.",
    {},
    async (_, context) =>
      new Map(
        (await readEntries(context)).flatMap(({ alias, target }) =>
          alias ? [[alias, target] as const] : [],
        ),
      ),
  ),
  get_target: query(
    "Gives the target of a mail alias, or ''.",
    { alias: aliasName },
    async ({ alias }, context) => (await readEntries(context)).find(isNamed(alias))?.target ?? "",
  ),
  has_target: query("Tells whether a mail alias has this target.", targeting, ({ alias, target }, context) =>
    hasTarget(alias, target, context),
  ),
  set_target: action(
    "Sets the target of a mail alias, and runs newaliases if the host has it.",
    targeting,
    ({ alias, target }, context) => rewrite(alias, target, context),
  ),
  rm_alias: action(
    "Removes a mail alias, and runs newaliases if the host has it.",
    { alias: aliasName },
    ({ alias }, context) => rewrite(alias, undefined, context),
  ),
};
