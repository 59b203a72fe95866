import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { action, type ExecutionModule, query } from "../../execution/index.ts";
import { joinLines, matching, readLines, singleLine, writeHostFile } from "../../host/files/index.ts";
import { runTool, which } from "../../host/system/index.ts";

const MACHINE_INFO = "/etc/machine-info";
const DESCRIPTION = /^\s*PRETTY_HOSTNAME=(.*)$/;

const hostName = matching("a host name of letters, digits, dots and dashes", /^[a-z\d][a-z\d.-]{0,63}$/i);

function hasHostnamed(): boolean {
  return existsSync("/run/systemd/system") && which("hostnamectl") !== undefined;
}

function unquoted(value: string): string {
  const [, quote, inner = value] = /^(["'])(.*)\1$/.exec(value) ?? [];
  return quote === "'" ? inner : inner.replace(/\\(["\\$`])/g, "$1");
}

/** The host's own lines in /etc/hosts follow its name, so that the name still resolves. */
async function renameInHosts(path: string, from: string, to: string): Promise<void> {
  const short = (name: string): string => name.replace(/\..*/, "");
  const renamed = (word: string): string => {
    if (word === from) return to;
    if (word === short(from)) return short(to);
    if (short(word) !== from) return word;
    return to.includes(".") ? to : to + word.slice(from.length);
  };
  const lines = await readLines(path);
  const updated = lines.map((line) =>
    line.replace(/^[^#]*/, (entry) => entry.replace(/(?<=\S\s+)\S+/g, renamed)),
  );
  if (`${updated}` !== `${lines}`) await writeHostFile(path, joinLines(updated));
}

export const nameFunctions: ExecutionModule = {
  get_computer_name: query("Returns the host name.", {}, () => hostname()),
  set_computer_name: action(
    "Sets the host name, now and for later boots, and renames the host in /etc/hosts.",
    { hostname: hostName },
    async ({ hostname: name }, context) => {
      const before = hostname();
      if (hasHostnamed())
        await runTool(context, ["hostnamectl", "set-hostname", "--static", "--transient", name]);
      else {
        await runTool(context, ["hostname", name]);
        await writeHostFile("/etc/hostname", `${name}\n`);
      }
      if (!before.startsWith("localhost"))
        await renameInHosts(String(context.opts.get("hosts.file") ?? "/etc/hosts"), before, name);
      await context.reloadGrains();
      return true;
    },
  ),
  get_computer_desc: query("Returns the host's description, or False if it has none.", {}, async () => {
    const written = (await readLines(MACHINE_INFO))
      .flatMap((line) => DESCRIPTION.exec(line)?.[1] ?? [])
      .at(-1);
    return written === undefined ? false : unquoted(written.trim());
  }),
  set_computer_desc: action(
    "Sets the host's description: PRETTY_HOSTNAME in /etc/machine-info.",
    { desc: singleLine },
    async ({ desc }, context) => {
      if (hasHostnamed()) await runTool(context, ["hostnamectl", "set-hostname", "--pretty", "--", desc]);
      else {
        const others = (await readLines(MACHINE_INFO)).filter((line) => !DESCRIPTION.test(line));
        const entry = `PRETTY_HOSTNAME="${desc.replace(/["\\$`]/g, "\\$&")}"`;
        await writeHostFile(MACHINE_INFO, joinLines([...others, entry]));
      }
      return true;
    },
  ),
};
