import {
  defineFunction,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { reportLines, which, wordsByLine } from "../../host/system/index.ts";
import { type Dict, dict, globMatches, int, pythonStr } from "../../python/index.ts";
import { listProcesses } from "../common/processes.ts";
import { compileRegex } from "../common/regex.ts";
import { kernelReports, readProc, uptimeReport } from "./kernel.ts";
import { dateArgument, timeParams } from "./time.ts";

async function uptime(context: ExecutionContext): Promise<Dict> {
  return uptimeReport(which("who") ? (await reportLines(["who"], context)).length : 0);
}

/** A selector is a path, or a glob over file system types. */
async function diskusage(selectors: string[], context: ExecutionContext): Promise<Dict> {
  const types = selectors.length > 0 ? selectors.filter((selector) => !selector.startsWith("/")) : ["*"];
  const mounts = wordsByLine(readProc("mounts"))
    .filter(([, , type = ""]) => types.some((glob) => globMatches(glob, type)))
    .map(([, path = ""]) =>
      path.replace(/\\([0-7]{3})/g, (_escape, code) => String.fromCharCode(Number.parseInt(code, 8))),
    );
  const paths = new Set([...selectors.filter((selector) => selector.startsWith("/")), ...mounts]);
  const usage: Dict = new Map();
  // In a process of its own, a hung mount can be given up on; in this one it would hold a thread for ever.
  for (const line of await reportLines(["stat", "-f", "-c", "%a %b %S %n", "--", "/", ...paths], context)) {
    const [, free = "0", total = "0", blockBytes = "0", path = ""] =
      /^(\d+) (\d+) (\d+) (.*)$/.exec(line) ?? [];
    const bytes = (blocks: string) => int(BigInt(blocks) * BigInt(blockBytes));
    if (paths.has(path)) usage.set(path, dict({ available: bytes(free), total: bytes(total) }));
  }
  return usage;
}

const hostOf = (address: string) =>
  address
    .replace(/^\w+:\/\//, "")
    .replace(/^\[(.*)\](?::\d+)?$|^([^:]*):\d+$/, "$1$2")
    .toLowerCase();

/** Answers from the daemon's own connection, so that no job ever resolves a name or opens a socket. */
async function reachesMaster(master: string | undefined, context: ExecutionContext): Promise<boolean> {
  const connected = await context.pingMaster().catch(() => undefined);
  if (connected === undefined || master === undefined) return connected !== undefined;
  const configured = [context.opts.get("master") ?? []].flat().map(pythonStr);
  return [connected, ...configured].map(hostOf).includes(hostOf(master));
}

export const functions: ExecutionModule = {
  ...Object.fromEntries(
    Object.entries(kernelReports).map(([name, [doc, read]]) => [name, query(doc, {}, read)]),
  ),
  uptime: query("Returns how long the host has been up.", {}, (_named, context) => uptime(context)),
  diskusage: defineFunction({
    doc: "Returns the available and total bytes of file systems. Give paths, or globs over types, to choose some.",
    mode: "quick",
    params: {},
    varargs: "args",
    run: (_named, context, { args }) => diskusage(args.map(pythonStr), context),
  }),
  all_status: query("Returns most of the other reports at once.", {}, async (_named, context) => {
    const all: Dict = new Map(Object.entries(kernelReports).map(([name, [, read]]) => [name, read()]));
    return all.set("diskusage", await diskusage([], context)).set("uptime", await uptime(context));
  }),
  nproc: query(
    "Returns the number of processors.",
    {},
    (_named, context) => context.grains().get("num_cpus") ?? 0,
  ),
  version: query("Returns the kernel's version line.", {}, () => readProc("version")),
  procs: query(
    "Returns the user and command line of every process.",
    {},
    async () =>
      new Map((await listProcesses()).map(({ pid, user, cmd }) => [String(pid), dict({ user, cmd })])),
  ),
  pid: defineFunction({
    doc: "Returns, one a line, the ids of the processes whose user or command line matches a regex.",
    mode: "isolated",
    params: { sig: text },
    async run({ sig }) {
      const sought = compileRegex(sig);
      const others = (await listProcesses()).filter(({ pid }) => pid !== process.pid);
      return others
        .filter(({ user, cmd }) => sought.test(cmd) || sought.test(user))
        .map(({ pid }) => pid)
        .join("\n");
    },
  }),
  time: query("Returns the local time in a strftime format.", timeParams, async ({ format }, context) =>
    (await reportLines(["date", dateArgument(format)], context)).join("\n"),
  ),
  ping_master: query(
    "Returns whether a master answers now. A name, if given, must be one that this minion is configured with.",
    { master: optional(text) },
    ({ master }, context) => reachesMaster(master, context),
  ),
  master: query(
    "Returns whether a master answers now. The minion reconnects by itself, whatever connected says.",
    { master: optional(text), connected: withDefault(flag, true) },
    ({ master }, context) => reachesMaster(master, context),
  ),
};
