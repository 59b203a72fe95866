import { existsSync } from "node:fs";

/** Whether systemd is this host's running init. */
export function runsSystemd(): boolean {
  return existsSync("/run/systemd/system");
}
