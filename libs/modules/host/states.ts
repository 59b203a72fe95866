import { isIP } from "node:net";
import {
  defineState,
  flag,
  INVALID,
  listOf,
  parameter,
  type StateModule,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { matching, singleLine } from "../../host/files/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { type HostLine, openHosts } from "../common/hosts-file.ts";

const ipAddress = parameter("an IP address", (value) =>
  typeof value === "string" && isIP(value) ? value : INVALID,
);
const params = { name: matching("one host name", /^[^\s#]+$/), ip: listOf(ipAddress) };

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
  doc: "Gives a name its addresses in the hosts file.",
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
  doc: "Takes a name from these addresses in the hosts file.",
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

const only = defineState({
  doc: "Gives an address these names in the hosts file, and no others. Without any, its lines go.",
  strict: true,
  params: { name: ipAddress, hostnames: listOf(matching("host names", /^[^#\n\r]*$/)) },
  async apply({ name, hostnames }, context) {
    const { lines, save } = await openHosts(context);
    const own = lines.filter(({ address }) => address === name);
    const names = hostnames.flatMap((each) => each.split(/\s+/)).filter(Boolean);
    const [old, wanted] = [own.flatMap((line) => line.names).join(" "), names.join(" ")];
    if (old === wanted) return unchanged(`IP address ${name} already set to "${wanted}"`);
    if (own.length === 0) lines.push({ address: name, names, comment: "" });
    for (const [at, line] of own.entries()) edit(line, { names: at === 0 ? names : [] });
    if (!context.test) await save();
    const comment = `${context.test ? "Would change" : "successfully changed"} ${name} from "${old}" to "${wanted}"`;
    return changed(context, comment, new Map([[name, dict({ old, new: wanted })]]));
  },
});

export const states: StateModule = { present, absent, only };
