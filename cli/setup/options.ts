import { UsageError } from "../parser.ts";
import { OUTPUT_OPTIONS } from "../terminal/output-options.ts";

const group = "Options of init and restore (each is remembered for the next run):";

export const INIT_OPTIONS = {
  host: {
    group,
    type: "strings",
    describe: "A name or address at which minions reach the broker (default: this host's address)",
  },
  port: { group, type: "number", describe: "The brokers' port (default 4222)" },
  cluster: {
    group,
    type: "strings",
    describe: "Three or five brokers, as HOST or HOST:PORT, parted by commas; they meet on PORT + 2000",
  },
  listen: { group, type: "string", describe: "The address that a broker listens on (default: all)" },
  postgres: { group, type: "string", describe: "The history's postgres:// URL (default: embedded database)" },
  user: {
    group,
    type: "string",
    describe: "Who runs the services (default: brine for /etc/brine, made if missing; else you)",
  },
} as const;

export const ROTATE_OPTIONS = {
  force: {
    group: "Options of rotate finish:",
    type: "flag",
    describe: "Go on although some minions or operators will be cut off",
  },
} as const;

const checkGroup = "Options of check-salt:";

export const CHECK_SALT_OPTIONS = {
  cache: { group: checkGroup, type: "string", describe: "Salt's cachedir (default: as its config says)" },
  target: { group: checkGroup, type: "string", describe: "Check only the minions of this compound target" },
  out: { ...OUTPUT_OPTIONS.out, group: checkGroup },
} as const;

/** Refuses options that only a subcommand reads. */
export function refuseOptions(
  options: Record<string, unknown>,
  names: readonly string[],
  home: string,
): void {
  const given = names.find((name) => options[name] !== false && [options[name] ?? []].flat().length > 0);
  if (given) throw new UsageError(`--${given} goes with ${home}.`);
}
