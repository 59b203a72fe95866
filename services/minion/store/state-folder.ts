import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SetupError } from "../../../libs/bus/index.ts";
import { errorCode, processStartTime } from "../../../libs/host/system/index.ts";

const FORMAT = "1";

function readIfPresent(path: string): string {
  return existsSync(path) ? readFileSync(path, "latin1").trim() : "";
}

/** Names a live process in this very folder, so that neither a reused pid nor a copy of the folder matches. */
function ownerMark(pid: number, folder: string): string | undefined {
  const startTime = processStartTime(pid);
  return startTime && `${pid} ${startTime} ${statSync(folder).ino}`;
}

/** Makes the folder of the journal and the spool this process's own. */
export function claimStateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const format = readIfPresent(join(folder, "format"));
  if (format !== "" && format !== FORMAT) {
    throw new SetupError(`${folder} has format ${format}, which a later Brine wrote. Upgrade this one.`);
  }
  const owner = readIfPresent(join(folder, "owner"));
  const pid = Number.parseInt(owner, 10);
  if (owner !== "" && pid !== process.pid && owner === ownerMark(pid, folder)) {
    throw new SetupError(`Another brine-minion (pid ${pid}) is using ${folder}. Stop it first.`);
  }
  try {
    if (format === "") writeFileSync(join(folder, "format"), `${FORMAT}\n`, { mode: 0o600 });
    writeFileSync(join(folder, "owner"), `${ownerMark(process.pid, folder)}\n`, { mode: 0o600 });
  } catch (error) {
    // On a full disk the minion must still come up, to say so.
    if (errorCode(error) !== "ENOSPC") throw error;
  }
}
