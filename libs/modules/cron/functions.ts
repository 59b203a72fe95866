import {
  action,
  anyValue,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, dict, type Value } from "../../python/index.ts";
import { accountName as user } from "../common/accounts.ts";
import { applyAsFunction } from "../common/apply-state.ts";
import { type Job, parseCrontab } from "./crontab.ts";
import { crontabText, states } from "./states.ts";

const FIELDS = ["minute", "hour", "daymonth", "month", "dayweek"];
const identifier = optional(text);
const details = { commented: withDefault(flag, false), comment: optional(text), identifier };

type Given = { cmd?: string; identifier?: string } & Record<string, Value | undefined>;

/** Gives Salt's word for what happened. */
async function edit(state: string, { cmd, ...args }: Given, context: ExecutionContext): Promise<string> {
  const job = cmd === undefined ? {} : { name: cmd, identifier: args.identifier ?? null };
  const { changes, comment } = await applyAsFunction(states[state], { ...args, ...job }, context);
  if (state.endsWith("absent")) return changes ? "removed" : "absent";
  if (!changes) return "present";
  return comment.endsWith(" updated") ? "updated" : "new";
}

function describe({ schedule, command, identifier, comment, commented }: Job): Dict {
  const times =
    schedule.length === 1
      ? { spec: schedule[0] }
      : Object.fromEntries(FIELDS.map((field, at) => [field, schedule[at]]));
  return dict({
    ...times,
    identifier: identifier ?? null,
    cmd: command,
    comment: comment ?? null,
    commented,
  });
}

const list_tab = action(
  "Returns a user's crontab: the lines above the marker, and the jobs and variables below it.",
  { user },
  async (named, context) => {
    const { unmanaged, entries } = parseCrontab(await crontabText(named.user, context));
    const jobs = (fields: number) =>
      entries.flatMap(({ job }) => (job?.schedule.length === fields ? [describe(job)] : []));
    const env = entries.flatMap(({ variable }) => (variable ? [dict({ ...variable })] : []));
    return dict({ pre: unmanaged, crons: jobs(FIELDS.length), special: jobs(1), env });
  },
);

const rm_job = action(
  "Removes a job. Returns 'removed' or 'absent'.",
  { user, cmd: text, identifier },
  (named, context) => edit("absent", named, context),
);

export const functions: ExecutionModule = {
  raw_cron: action("Returns a user's crontab as text.", { user }, (named, context) =>
    crontabText(named.user, context),
  ),
  list_tab,
  ls: list_tab,
  set_job: action(
    "Adds or updates a job. Returns 'new', 'updated' or 'present'.",
    { user, minute: text, hour: text, daymonth: text, month: text, dayweek: text, cmd: text, ...details },
    (named, context) => edit("present", named, context),
  ),
  set_special: action(
    "Does set_job for a time such as @daily.",
    { user, special: text, cmd: text, ...details },
    (named, context) => edit("present", named, context),
  ),
  rm_job,
  rm: rm_job,
  rm_special: action(
    "Does rm_job, only for a time such as @daily if special is given.",
    { user, cmd: text, special: optional(text), identifier },
    (named, context) => edit("absent", named, context),
  ),
  set_env: action(
    "Sets a variable in a user's crontab.",
    { user, name: text, value: optional(anyValue) },
    (named, context) => edit("env_present", named, context),
  ),
  rm_env: action("Removes a variable from a user's crontab.", { user, name: text }, (named, context) =>
    edit("env_absent", named, context),
  ),
};
