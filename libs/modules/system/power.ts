import { existsSync } from "node:fs";
import {
  action,
  type ExecutionContext,
  type ExecutionModule,
  INVALID,
  number,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { runTool, toolFailure, tryTool, which } from "../../host/system/index.ts";

const LONGEST_WAIT_SECONDS = 7 * 86_400;

const minutes = parameter("a number of minutes, up to a week", (value) => {
  const count = value === null || value === "now" ? "0" : /^\+?(\d+)$/.exec(String(value))?.[1];
  return count !== undefined && Number(count) * 60 <= LONGEST_WAIT_SECONDS ? Number(count) : INVALID;
});

const seconds = parameter("a number of seconds above 0, up to a week", (value) => {
  const count = number.convert(value);
  return count !== INVALID && count > 0 && count <= LONGEST_WAIT_SECONDS ? count : INVALID;
});

const runlevel = parameter("a runlevel: 0 to 6, S or Q", (value) => {
  const level = text.convert(value);
  return level !== INVALID && /^[0-6sq]$/i.test(level) ? level : INVALID;
});

export const rebootTimeout = withDefault(seconds, 600);
const at_time = withDefault(minutes, 0);

/** Debian's packages leave a file, and dnf's tools work it out. */
export async function isRebootPending(context: ExecutionContext): Promise<boolean> {
  if (existsSync("/run/reboot-required")) return true;
  if (!which("needs-restarting")) return false;
  const answer = await tryTool(context, ["needs-restarting", "-r"]);
  // It exits with 1 for its own failures too.
  if (answer.retcode === 1 && /reboot is required/i.test(answer.stdout)) return true;
  if (answer.retcode !== 0) throw toolFailure("needs-restarting", answer);
  return false;
}

async function tell(context: ExecutionContext, ...argv: string[]): Promise<string> {
  return (await runTool(context, argv)).trimEnd();
}

export const powerFunctions: ExecutionModule = {
  reboot: action(
    "Reboots the host, in at_time minutes, and returns True once it is back. It has timeout seconds for that.",
    { at_time, timeout: rebootTimeout },
    ({ at_time, timeout }, context) => {
      context.rebootAfterwards({ delayMinutes: at_time, timeoutSeconds: timeout });
      return true;
    },
  ),
  get_pending_reboot: action("Returns whether updated packages need a reboot.", {}, (_named, context) =>
    isRebootPending(context),
  ),
  shutdown: action("Shuts the host down, in at_time minutes.", { at_time }, ({ at_time }, context) =>
    tell(context, "shutdown", "-h", at_time > 0 ? `+${at_time}` : "now"),
  ),
  halt: action("Halts the host.", {}, (_named, context) => tell(context, "halt")),
  poweroff: action("Powers the host off.", {}, (_named, context) => tell(context, "poweroff")),
  init: action("Changes the runlevel.", { runlevel }, ({ runlevel }, context) =>
    tell(context, "init", runlevel),
  ),
};
