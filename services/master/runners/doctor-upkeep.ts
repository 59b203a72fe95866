import { attendanceOf } from "../health/attendance.ts";
import { certificateExpiries } from "../health/certificates.ts";
import { lookAtRoots } from "../health/roots.ts";
import { minionsBehind } from "../keys/papers.ts";
import type { Term } from "../term.ts";
import { type Finding, some } from "./finding.ts";

/** The doctor's checks of what goes wrong slowly, while all the servers run. */

const DAY_MS = 86_400_000;
const RENEW_WITHIN_DAYS = 30;
/** A rotation must wait for every minion. */
const ROTATE_WITHIN_DAYS = 180;

export function checkMinions({ state }: Term): Finding {
  const { down, isMostlyDown } = attendanceOf(state);
  const count = `${state.accepted.size - down.length} of ${state.accepted.size} accepted minions are connected`;
  const remedy =
    "See since when and why with brine-run manage.status evidence=True. Check that they can reach the broker's " +
    "port, and read one's log. Delete the keys of hosts that are gone with brine-key -d.";
  return {
    detail: down.length > 0 ? `${count}; down: ${some(down)}` : count,
    remedy: isMostlyDown ? remedy : undefined,
  };
}

export function checkCertificates(term: Term): Finding {
  const expiries = Array.from(certificateExpiries(term));
  if (expiries.length === 0) return { detail: "none: the brokers are on loopback, without TLS" };
  const due = expiries
    .filter(
      ([name, time]) =>
        time - term.clock.wall() < DAY_MS * (name === "ca" ? ROTATE_WITHIN_DAYS : RENEW_WITHIN_DAYS),
    )
    .map(([name]) => name);
  const detail = some(
    expiries.map(([name, time]) => {
      const whose = name === "in_use" ? "the one that the broker is using" : name;
      const day = new Date(time).toISOString().slice(0, 10);
      return time === 0 ? `${whose} can't be read` : `${whose} is valid until ${day}`;
    }),
  );
  if (due.includes("ca")) return { detail, remedy: "Replace the CA: brine-master rotate begin." };
  if (due.some((name) => name !== "in_use"))
    return {
      detail,
      remedy: "Run brine-master init, which renews the certificates, and restart each broker.",
    };
  return {
    detail,
    remedy: due.length > 0 ? "Restart the broker, so that it uses its new certificate." : undefined,
  };
}

export function checkRotation(term: Term): Finding {
  const behind = minionsBehind(term);
  const lagging =
    behind.length > 0 ? `; yet to store the present addresses, CA and credential: ${some(behind)}` : "";
  if (!term.authority.isRotating) return { detail: `none is under way${lagging}` };
  return {
    detail: `one is under way, so the old keys still work${lagging}`,
    remedy: "See brine-master rotate status, and then run brine-master rotate finish.",
  };
}

export function checkRoots({ config }: Term): Finding {
  const problems = lookAtRoots(config.current());
  if (problems.length === 0) return { detail: "none is missing or unreadable" };
  return {
    detail: some(problems),
    remedy:
      "Restore or make the folder, and let the master's user read it. If it is no longer used, set that key " +
      "in the master's config without it.",
  };
}
