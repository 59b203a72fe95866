import { basename, dirname, isAbsolute, join } from "node:path";
import { ExecutionError } from "../../../execution/index.ts";
import { entryAt, refuseNesting } from "../../../host/files/index.ts";

/** Where `backupname` puts what stands in the way at `path`. Only `force` may overwrite an earlier backup. */
export function backupTarget(path: string, backupname: string, force: boolean): string {
  if (!isAbsolute(backupname) && (backupname !== basename(backupname) || /^\.{0,2}$/.test(backupname))) {
    throw new ExecutionError(`Backupname must be an absolute path or a file name: ${backupname}`);
  }
  const target = isAbsolute(backupname) ? backupname : join(dirname(path), backupname);
  if (!force && entryAt(target))
    throw new ExecutionError(`File exists where the backup target ${target} should go`);
  refuseNesting(path, target);
  return target;
}
