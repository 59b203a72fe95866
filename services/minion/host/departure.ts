import { execFile } from "node:child_process";
import { coalesced } from "../../../libs/async/index.ts";
import type { Departure } from "../../../libs/protocol/index.ts";

/** The minion must still have time to say it. */
const ANSWER_WITHIN_MS = 700;

/** `jobs` is systemd's queue, in which a host on its way down has a target to start. */
export function departureIn(jobs: string): Departure {
  if (/ (reboot|soft-reboot|kexec)\.target +start /.test(jobs)) return "reboot";
  return / (poweroff|halt|shutdown)\.target +start /.test(jobs) ? "shutdown" : "stop";
}

/** Why the minion is being stopped. With no answer from systemd it is a plain stop. Minions of one process share the question. */
export const askDeparture: () => Promise<Departure> = coalesced(
  () =>
    new Promise((resolve) => {
      const limit = { timeout: ANSWER_WITHIN_MS, killSignal: "SIGKILL" } as const;
      execFile("systemctl", ["list-jobs", "--full", "--no-legend"], limit, (_error, jobs) =>
        resolve(departureIn(jobs)),
      );
    }),
);
