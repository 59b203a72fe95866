import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeFailure } from "../../../libs/bus/index.ts";
import { errorCode, processStartTime } from "../../../libs/host/system/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";

const OWNER = /^owner\.(\d+)\./;

const ownerName = (pid: number): string => `owner.${pid}.${processStartTime(pid)}`;

/**
 * Gives the first of `ledger`, `ledger-2`... that no other running master uses. A unit written before masters
 * kept a ledger allows none; the broker's configuration of that time needs none.
 */
export function claimLedgerFolder(stateFolder: string, log: Logger): string | undefined {
  try {
    for (let number = 1; ; number++) {
      const folder = join(stateFolder, number === 1 ? "ledger" : `ledger-${number}`);
      if (claim(folder)) return folder;
    }
  } catch (error) {
    if (!["EROFS", "EACCES"].includes(errorCode(error) ?? "")) throw error;
    log.warn(
      `This master keeps no ledger (${describeFailure(error)}), so it can't make up for a broker's power loss. ` +
        "Run brine-master init again, then systemctl daemon-reload, and restart the master.",
    );
    return undefined;
  }
}

/** Each signs before it looks for others, so two that start together can't both stay. */
function claim(folder: string): boolean {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const own = ownerName(process.pid);
  // An empty file needs no room on a full disk.
  writeFileSync(join(folder, own), "", { mode: 0o600 });
  const others = readdirSync(folder).filter((name) => OWNER.test(name) && name !== own);
  const isTaken = others.some((name) => name === ownerName(Number(OWNER.exec(name)?.[1])));
  for (const name of isTaken ? [own] : others) rmSync(join(folder, name), { force: true });
  return !isTaken;
}
