import { Duties, type Kind } from "../../duties/index.ts";
import {
  action,
  defineState,
  type ExecutionContext,
  type ExecutionFunction,
  flag,
  INVALID,
  optional,
  parameter,
  type StateContext,
  type StateFunction,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { type Dict, dict, isDict, isEqual, isTruthy, pythonStr, type Value } from "../../python/index.ts";

/** What the functions and states for the schedule and for beacons have in common. */

export interface Answer {
  readonly result: boolean;
  readonly comment: string | string[];
  readonly changes?: Dict;
}

const alwaysKept = optional(
  parameter("True, since Brine keeps every change through a restart", (value) =>
    flag.convert(value) === true ? true : INVALID,
  ),
);

/** `offline` and `timeout` have no work to do, since no change waits for the daemon. */
export const editParams = {
  test: withDefault(flag, false),
  persist: alwaysKept,
  offline: optional(flag),
  timeout: optional(text),
};

export function failure(comment: string): Answer {
  return { result: false, comment };
}

export async function readDuties(kind: Kind, context: ExecutionContext): Promise<Duties> {
  return new Duties(kind, context, await context.pillar());
}

/** With `test`, what `change` does is not stored. */
export async function editDuties(
  kind: Kind,
  context: ExecutionContext,
  test: boolean,
  change: (duties: Duties, pillar: Dict) => Answer,
): Promise<Dict> {
  const pillar = await context.pillar();
  const apply = (duties: Duties): Answer => change(duties, pillar);
  const { result, comment, changes } = test
    ? apply(new Duties(kind, context, pillar))
    : await Duties.edit(kind, context, pillar, apply);
  return dict({ result, comment, changes: changes ?? dict() });
}

export function isSwitchedOn(definition: Value): boolean {
  return [definition]
    .flat()
    .every((item) => !isDict(item) || flag.convert(item.get("enabled") ?? true) !== false);
}

const capitalised = (word: string): string => word.replace(/^./, (initial) => initial.toUpperCase());

/** `enable` or `disable`, for all of them at once. */
export function defineMainSwitch(kind: Kind, enabled: boolean): ExecutionFunction {
  const done = enabled ? "enabled" : "disabled";
  return action(`Switches the minion's ${kind} ${enabled ? "on" : "off"}.`, editParams, ({ test }, context) =>
    editDuties(kind, context, test, (duties) => {
      duties.turn("enabled", enabled);
      const comment = test
        ? `${capitalised(kind)} would be ${done}.`
        : `${capitalised(done)} ${kind} on minion.`;
      return { result: true, comment, changes: dict({ [kind]: done }) };
    }),
  );
}

/** One thing that can be done to an existing duty, as a function and as a state. */
interface Deed {
  readonly done: "deleted" | "enabled" | "disabled";
  readonly doc: string;
}

function perform(kind: Kind, { done }: Deed, duties: Duties, name: string, test: boolean): Answer {
  const noun = kind === "schedule" ? "Job" : "Beacon";
  const definition = duties.all().get(name);
  if (definition === undefined) return failure(`${noun} ${name} does not exist.`);
  if (done !== "deleted" && isSwitchedOn(definition) === (done === "enabled"))
    return { result: true, comment: `${noun} ${name} is already ${done}.` };
  if (done === "deleted") duties.define(name, null);
  else duties.turn(name, done === "enabled");
  const where = kind === "beacons" ? "" : ` ${done === "deleted" ? "from" : "in"} schedule`;
  const comment = test
    ? `${noun}: ${name} would be ${done}${where}.`
    : `${capitalised(done)} ${noun} ${name}${where}.`;
  return { result: true, comment, changes: dict().set(name, done === "deleted" ? "removed" : done) };
}

export function defineDeed(kind: Kind, deed: Deed): ExecutionFunction {
  return action(deed.doc, { name: text, ...editParams }, ({ name, test }, context) =>
    editDuties(kind, context, test, (duties) => perform(kind, deed, duties, name, test)),
  );
}

export function changeOf(name: string, old: Value | undefined, definition: Value): Dict {
  if (old === undefined) return dict().set(name, "added");
  return isEqual(old, definition) ? dict() : dict().set(name, dict({ old, new: definition }));
}

/** Calls one of the module's functions, in test mode if the run is, and gives its answer as a state's. */
export async function resultOf(
  context: StateContext,
  fun: string,
  args: Value[],
  kwargs: Dict,
): Promise<StateResult> {
  const answer = await context.call(fun, args, new Map(kwargs).set("test", context.test));
  const field = (key: string): Value => (isDict(answer) ? (answer.get(key) ?? null) : null);
  const [comment, changes] = [pythonStr(field("comment")), field("changes")];
  if (!isTruthy(field("result"))) return { result: false, comment };
  return isDict(changes) && changes.size > 0 ? changed(context, comment, changes) : unchanged(comment);
}

export async function isDefined(kind: Kind, context: ExecutionContext, name: string): Promise<boolean> {
  return (await readDuties(kind, context)).all().has(name);
}

/** A state that calls `fun` with its name. As in Salt, it is content if nothing has that name. */
export function defineDeedState(kind: Kind, fun: string, doc: string): StateFunction {
  return defineState({
    doc,
    params: { name: text, persist: alwaysKept, offline: editParams.offline, save: optional(flag) },
    apply: async ({ name }, context) =>
      (await isDefined(kind, context, name))
        ? resultOf(context, `${kind}.${fun}`, [name], dict())
        : unchanged(`${name} is not present in the ${kind}`),
  });
}
