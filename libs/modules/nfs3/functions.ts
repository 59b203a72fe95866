import { action, type ExecutionModule, query } from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import {
  describeClients,
  Exports,
  exportsFile,
  hostsParam,
  optionsParam,
  reloader,
} from "../common/nfs-exports.ts";

async function listExports(file: string): Promise<Dict> {
  const exports = await Exports.read(file);
  return new Map(exports.paths().map((path) => [path, describeClients(exports.clientsOf(path) ?? [])]));
}

export const functions: ExecutionModule = {
  list_exports: query(
    "Returns each export of an exports file, with its clients.",
    { exports: exportsFile },
    ({ exports }) => listExports(exports),
  ),
  add_export: action(
    "Adds a client to an export in the file, or replaces its options.",
    { exports: exportsFile, path: absolutePath, hosts: hostsParam, options: optionsParam },
    async ({ exports: file, path, hosts, options }) => {
      const exports = await Exports.read(file);
      const others = exports.clientsOf(path)?.filter((client) => client.hosts !== hosts) ?? [];
      await exports.write(path, [...others, { hosts, options }]);
      return dict({ hosts, options });
    },
  ),
  del_export: action(
    "Removes an export from the file, and returns the others.",
    { exports: exportsFile, path: absolutePath },
    async ({ exports, path }) => {
      await (await Exports.read(exports)).write(path, undefined);
      return listExports(exports);
    },
  ),
  reload_exports: action("Has the NFS server read its exports again.", {}, async (_, context) => {
    const { stdout, stderr, retcode } = await reloader(context)();
    return dict({ stdout: stdout.trimEnd(), stderr: stderr.trimEnd(), result: retcode === 0 });
  }),
};
