import { isIP } from "node:net";
import {
  defineState,
  flag,
  INVALID,
  listOf,
  parameter,
  type StateContext,
  type StateModule,
  withDefault,
} from "../../execution/index.ts";
import { joinLines, matching, readLines, singleLine, writeHostFile } from "../../host/files/index.ts";
import { type Dict, dict } from "../../python/index.ts";

const params = {
  name: matching("one host name", /^[^\s#]+$/),
  ip: listOf(
    parameter("an IP address", (value) => (typeof value === "string" && isIP(value) ? value : INVALID)),
  ),
};

interface HostLine {
  readonly address: string;
  names: string[];
  comment: string;
  /** The line as it was read; dropped once it is edited. */
  original?: string;
}

async function openHosts(context: StateContext) {
  const configured = context.opts.get("hosts.file");
  const path = typeof configured === "string" ? configured : "/etc/hosts";
  const lines = (await readLines(path)).map((original): HostLine => {
    const [entry = "", comment = ""] = original.split(/#(.*)/s);
    const [address = "", ...names] = entry.trim().split(/\s+/);
    return { address, names, comment: comment.trim(), original };
  });
  return { lines, save: () => writeHostFile(path, joinLines(lines.flatMap(formatLine))) };
}

function formatLine({ address, names, comment, original }: HostLine): string[] {
  if (original !== undefined) return [original];
  return names.length > 0 ? [`${address}\t\t${names.join(" ")}${comment && `\t\t# ${comment}`}`] : [];
}

function edit(line: HostLine, change: Partial<HostLine>): void {
  Object.assign(line, change, { original: undefined });
}

/** Takes the name off each line of the chosen addresses, and gives the addresses that had it. */
function removeName(lines: HostLine[], name: string, isChosen: (address: string) => boolean): string[] {
  // The resolver ignores case.
  const isName = (known: string) => known.toLowerCase() === name.toLowerCase();
  const holders = lines.filter(({ address, names }) => isChosen(address) && names.some(isName));
  for (const line of holders) edit(line, { names: line.names.filter((known) => !isName(known)) });
  return [...new Set(holders.map(({ address }) => address))];
}

const present = defineState({
  strict: true,
  params: { ...params, comment: withDefault(singleLine, ""), clean: withDefault(flag, false) },
  async apply({ name, ip, comment, clean }, context) {
    const { lines, save } = await openHosts(context);
    const notes: string[] = [];
    const changes = new Map<string, Dict>();
    const record = (kind: string, address: string, item: string, done: string, planned: string) => {
      changes.set(kind, (changes.get(kind) ?? dict()).set(address, [item]));
      notes.push(context.test ? planned : done);
    };
    for (const address of new Set(ip)) {
      const pair = `${name} (${address})`;
      const candidates = lines.filter((line) => line.address === address);
      const line = candidates.find(({ names }) => names.includes(name)) ??
        candidates[0] ?? { address, names: [], comment: "" };
      if (candidates.length === 0) lines.push(line);
      if (!line.names.includes(name)) {
        edit(line, { names: [...line.names, name] });
        record("added", address, name, `Added host ${pair}`, `Host ${pair} would be added`);
      } else if (!comment || comment === line.comment) notes.push(`Host ${pair} already present`);
      if (comment && comment !== line.comment) {
        edit(line, { comment });
        const remark = `${address} (${comment})`;
        record(
          "comment_added",
          address,
          comment,
          `Set comment for host ${remark}`,
          `Comment for ${remark} would be added`,
        );
      }
    }
    for (const address of removeName(lines, name, (other) => clean && !ip.includes(other))) {
      record(
        "removed",
        address,
        name,
        `Removed host ${name} (${address})`,
        `Host ${name} (${address}) would be removed`,
      );
    }
    if (changes.size > 0 && !context.test) await save();
    return { result: changes.size > 0 && context.test ? null : true, comment: notes.join("\n"), changes };
  },
});

const absent = defineState({
  strict: true,
  params,
  async apply({ name, ip }, context) {
    const { lines, save } = await openHosts(context);
    const removed = removeName(lines, name, (address) => ip.includes(address));
    const notes = ip.map((address) => {
      const pair = `${name} (${address})`;
      if (!removed.includes(address)) return `Host ${pair} already absent`;
      return context.test ? `Host ${pair} needs to be removed` : `Removed host ${pair}`;
    });
    const comment = notes.join("\n");
    if (removed.length === 0) return { result: true, comment };
    if (context.test) return { result: null, comment };
    await save();
    return { result: true, comment, changes: dict({ host: name }) };
  },
});

export const states: StateModule = { present, absent };
