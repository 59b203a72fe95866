import type { Duties } from "../../duties/index.ts";
import {
  action,
  defineFunction,
  type ExecutionContext,
  type ExecutionFunction,
  type ExecutionModule,
  flag,
  InvalidArgumentsError,
  oneOf,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { systemDisk } from "../../platform/index.ts";
import { type Dict, dict, isDict, isTruthy, pythonStr, type Value } from "../../python/index.ts";
import {
  formatTime,
  isEntryName,
  minionRules,
  nextRunOf,
  readCursors,
  readEntry,
  timingOf,
} from "../../schedule/index.ts";
import { dumpYaml } from "../../yaml/index.ts";
import {
  type Answer,
  changeOf,
  defineDeed,
  defineMainSwitch,
  editDuties,
  editParams,
  failure,
  isSwitchedOn,
  readDuties,
} from "../common/duties.ts";

const missing = (name: string): Answer => failure(`Job ${name} does not exist.`);

/** An entry as Salt stores it. */
function definitionOf(name: string, given: Dict): Dict {
  const renamed = Array.from(given, ([key, value]): [Value, Value] => [
    pythonStr(key).replace(/^job_/, ""),
    value,
  ]);
  return new Map([...dict({ name, maxrunning: 1, enabled: true, jid_include: true }), ...renamed]);
}

/** Stores the definition if it is one that Brine can keep, and otherwise says why not. */
function define(
  duties: Duties,
  name: string,
  definition: Dict,
  pillar: Dict,
  context: ExecutionContext,
): Answer | undefined {
  try {
    readEntry(name, definition, duties.all(), minionRules(pillar, context.grains()));
  } catch (error) {
    if (error instanceof InvalidArgumentsError)
      return failure(`Job ${name} can't be scheduled: ${error.message}.`);
    throw error;
  }
  duties.define(name, definition);
  return undefined;
}

function defineWriter(done: "added" | "modified", doc: string): ExecutionFunction {
  return defineFunction({
    doc,
    mode: "supervised",
    params: { name: text, ...editParams },
    varkwargs: "kwargs",
    run: ({ name, test }, context, { kwargs }) =>
      editDuties("schedule", context, test, (duties, pillar) => {
        const old = duties.all().get(name);
        if (done === "added" && old !== undefined) return failure(`Job ${name} already exists in schedule.`);
        if (done === "modified" && old === undefined) return missing(name);
        const kept = dict({ function: isDict(old) ? old.get("function") : undefined });
        const definition = definitionOf(name, new Map([...kept, ...kwargs]));
        const changes = changeOf(name, isDict(old) ? definitionOf(name, old) : old, definition);
        if (changes.size === 0) return { result: true, comment: `Job ${name} in correct state` };
        const [verb, where] = done === "added" ? ["Added", "to schedule"] : ["Modified", "in schedule"];
        const comment = test ? `Job: ${name} would be ${done} ${where}.` : `${verb} job: ${name} ${where}.`;
        return define(duties, name, definition, pillar, context) ?? { result: true, comment, changes };
      }),
  });
}

/** Adds times to the entry's `skip_explicit` and `run_explicit`. */
function amend(
  context: ExecutionContext,
  { name, test, time_fmt }: { name: string; test: boolean; time_fmt: string | undefined },
  done: string,
  times: Record<string, string>,
): Promise<Dict> {
  return editDuties("schedule", context, test, (duties, pillar) => {
    const old = duties.all().get(name);
    if (!isDict(old)) return missing(name);
    const definition = new Map(old);
    for (const [key, time] of Object.entries(times))
      definition.set(key, [old.get(key) ?? [], dict({ time, time_fmt })].flat());
    const comment = test
      ? `Job: ${name} would be ${done.toLowerCase()} in schedule.`
      : `${done} Job ${name} in schedule.`;
    return define(duties, name, definition, pillar, context) ?? { result: true, comment };
  });
}

/** The entry with the times of its last and next run, in its own zone. */
async function statusOf(name: string, context: ExecutionContext): Promise<Dict | undefined> {
  const duties = await readDuties("schedule", context);
  const definition = duties.all().get(name);
  if (!isDict(definition)) return undefined;
  const entry = readEntry(
    name,
    definition,
    duties.all(),
    minionRules(await context.pillar(), context.grains()),
  );
  const stored = readCursors(systemDisk, duties.paths.cursors).get(name);
  const cursor = stored?.timing === timingOf(entry) ? stored.cursor : Date.now();
  const shown = (time: number | undefined): Value =>
    time === undefined ? null : formatTime(time, entry.timetable.zone);
  const next = entry.isEnabled ? nextRunOf(entry, cursor, context.id) : undefined;
  return new Map([
    ...definition,
    ...dict({ _last_run: shown(stored?.lastRun), _next_fire_time: shown(next) }),
  ]);
}

const listParams = {
  show_all: withDefault(flag, false),
  show_disabled: withDefault(flag, true),
  where: optional(oneOf("opts", "pillar")),
  return_yaml: withDefault(flag, true),
  offline: editParams.offline,
};
const explicitParams = { time_fmt: optional(text), test: editParams.test };

export const functions: ExecutionModule = {
  list: query(
    "Returns the schedule, from the configuration, the pillar and schedule.add.",
    listParams,
    async ({ show_all, show_disabled, where, return_yaml }, context) => {
      const duties = await readDuties("schedule", context);
      const schedule: Dict = new Map();
      for (const [key, definition] of duties.all()) {
        const name = pythonStr(key);
        if (where && duties.isFromPillar(name) !== (where === "pillar")) continue;
        if ((name.startsWith("__") && !show_all) || (!show_disabled && !isSwitchedOn(definition))) continue;
        const isEntry = isDict(definition) && isEntryName(name);
        schedule.set(name, isEntry ? new Map([["enabled", true], ...definition]) : definition);
      }
      return return_yaml ? dumpYaml(dict({ schedule }), { flowStyle: false }) : schedule;
    },
  ),
  is_enabled: query(
    "Returns whether the schedule is switched on; with a name, that entry, or an empty mapping.",
    { name: optional(text) },
    async ({ name }, context) => {
      const schedule = (await readDuties("schedule", context)).all();
      if (name === undefined) return isTruthy(schedule.get("enabled") ?? true);
      const definition = schedule.get(name);
      return isDict(definition) ? new Map([["enabled", true], ...definition]) : dict();
    },
  ),
  job_status: query(
    "Returns an entry with the times of its last and next run, or an empty mapping.",
    { name: text },
    async ({ name }, context) => (await statusOf(name, context)) ?? dict(),
  ),
  show_next_fire_time: query(
    "Returns when an entry next runs.",
    { name: text },
    async ({ name }, context) => {
      const status = await statusOf(name, context);
      return dict(
        status
          ? { result: true, next_fire_time: status.get("_next_fire_time") }
          : { result: false, comment: missing(name).comment },
      );
    },
  ),
  add: defineWriter(
    "added",
    "Adds an entry. Its keys are the keywords, with job_args and job_kwargs for the function.",
  ),
  modify: defineWriter("modified", "Replaces an entry's keys. Only its function is kept if it is not given."),
  delete: defineDeed("schedule", { done: "deleted", doc: "Removes an entry." }),
  enable_job: defineDeed("schedule", { done: "enabled", doc: "Switches an entry on." }),
  disable_job: defineDeed("schedule", { done: "disabled", doc: "Switches an entry off." }),
  enable: defineMainSwitch("schedule", true),
  disable: defineMainSwitch("schedule", false),
  purge: action("Removes every entry.", editParams, ({ test }, context) =>
    editDuties("schedule", context, test, (duties) => {
      const names = Array.from(duties.all().keys(), pythonStr).filter(isEntryName);
      for (const name of names) duties.define(name, null);
      const comment = names.map((name) =>
        test ? `Job: ${name} would be deleted from schedule.` : `Deleted job: ${name} from schedule.`,
      );
      return { result: true, comment, changes: new Map(names.map((name) => [name, "removed"])) };
    }),
  ),
  run_job: action(
    "Has the daemon run an entry now. A disabled one needs force=True.",
    { name: text, force: withDefault(flag, false) },
    ({ name, force }, context) =>
      editDuties("schedule", context, false, (duties, pillar) => {
        const definition = duties.all().get(name);
        if (definition === undefined) return missing(name);
        readEntry(name, definition, duties.all(), minionRules(pillar, context.grains()));
        if (!force && !isSwitchedOn(definition)) return failure(`Job ${name} is disabled.`);
        duties.request(name);
        return { result: true, comment: `Scheduling Job ${name} on minion.` };
      }),
  ),
  skip_job: action(
    "Leaves out the run that is due at current_time.",
    { name: text, current_time: text, ...explicitParams },
    (named, context) => amend(context, named, "Skipped", { skip_explicit: named.current_time }),
  ),
  postpone_job: action(
    "Moves the run that is due at current_time to new_time.",
    { name: text, current_time: text, new_time: text, ...explicitParams },
    (named, context) =>
      amend(context, named, "Postponed", { skip_explicit: named.current_time, run_explicit: named.new_time }),
  ),
  reload: action(
    "Has the daemon read the schedule and the beacons again, from the config files and the pillar.",
    {},
    (_, context) =>
      editDuties("schedule", context, false, () => ({
        result: true,
        comment: "Reloaded schedule on minion.",
      })),
  ),
  save: query("Does nothing, since each change is saved as it is made.", editParams, () =>
    dict({ result: true, comment: "Schedule (non-pillar items) saved." }),
  ),
};
