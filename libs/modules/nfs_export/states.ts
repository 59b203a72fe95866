import { realpath } from "node:fs/promises";
import {
  bindArguments,
  ExecutionError,
  INVALID,
  listOf,
  optional,
  parameter,
  type StateContext,
  type StateModule,
} from "../../execution/index.ts";
import { absolutePath, statOf } from "../../host/files/index.ts";
import { succeeded } from "../../host/programs/index.ts";
import { dict, isDict, isEqual } from "../../python/index.ts";
import {
  type Client,
  describeClients,
  Exports,
  exportsFile,
  hostsParam,
  optionsParam,
  reloader,
  SYSTEM_EXPORTS,
} from "../common/nfs-exports.ts";
import { definePlannedState } from "../common/planned-state.ts";

/** exportfs records here what it serves. */
const SERVED = "/var/lib/nfs/etab";

const client = parameter<Client>("a mapping of hosts and options", (value) =>
  isDict(value)
    ? bindArguments({ params: { hosts: hostsParam, options: optionsParam } }, [], value).named
    : INVALID,
);

/** A refused edit is undone, or the next run would take it for done. */
async function publish(
  context: StateContext,
  exports: Exports,
  path: string,
  clients?: Client[],
): Promise<void> {
  const reload = reloader(context);
  await exports.write(path, clients);
  const result = await reload();
  if (result.retcode === 0) return;
  await exports.restore();
  await reload();
  succeeded("exportfs", result);
}

async function isWithdrawn(file: string, path: string): Promise<boolean> {
  const isRead = file === SYSTEM_EXPORTS || /^\/etc\/exports\.d\/.*\.exports$/.test(file);
  if (!isRead || !statOf(SERVED)) return false;
  return !(await Exports.read(SERVED)).clientsOf(await realpath(path).catch(() => path));
}

const present = definePlannedState({
  doc: "Makes sure that a folder is exported over NFS to exactly the given clients.",
  params: {
    name: absolutePath,
    clients: optional(listOf(client)),
    hosts: optional(hostsParam),
    options: optionsParam,
    exports: exportsFile,
  },
  async plan({ name, hosts, options, exports: file, ...named }, context) {
    const clients = named.clients?.length ? named.clients : hosts && [{ hosts, options }];
    if (!clients) throw new ExecutionError("Either 'clients' or 'hosts' must be defined");
    const exports = await Exports.read(file);
    const found = exports.clientsOf(name);
    const [old, wanted] = [found ? describeClients(found) : null, describeClients(clients)];
    const isWritten = isEqual(old, wanted);
    if (isWritten && !(await isWithdrawn(file, name))) return `Export ${name} already configured`;
    const deed = isWritten ? "served again" : found ? "changed" : "added";
    return {
      due: `Export ${name} would be ${deed}`,
      done: `Export ${name} ${deed}`,
      changes: dict({ old: isWritten ? null : old, new: wanted }),
      run: () => publish(context, exports, name, clients),
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that an exports file doesn't export a folder.",
  params: { name: absolutePath, exports: exportsFile },
  async plan({ name, exports: file }, context) {
    const exports = await Exports.read(file);
    const found = exports.clientsOf(name);
    if (!found) return `Export ${name} already absent`;
    return {
      due: `Export ${name} would be removed`,
      done: `Export ${name} removed`,
      changes: new Map([[name, describeClients(found)]]),
      run: () => publish(context, exports, name),
    };
  },
});

export const states: StateModule = { present, absent };
