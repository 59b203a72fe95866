import {
  defineState,
  flag,
  INVALID,
  InvalidArgumentsError,
  listOf,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { attempt, unchanged } from "../../execution/state-outcome.ts";
import { dict } from "../../python/index.ts";
import {
  canonical,
  isInKernel,
  loadedNames,
  loadModule,
  moduleName,
  persistedNames,
  removeModule,
} from "./modules.ts";

const params = { name: text, persist: withDefault(flag, false), mods: optional(listOf(moduleName)) };

interface Goal {
  readonly verb: string;
  readonly done: "loaded" | "removed";
  isMet(name: string): Promise<boolean>;
  meet(name: string): Promise<string[]>;
}

function counted(names: string[]): string {
  return `module${names.length > 1 ? "s" : ""} ${names.join(", ")}`;
}

async function converge(
  { name, mods }: { name: string; mods?: string[] },
  goal: Goal,
  context: StateContext,
): Promise<StateResult> {
  if (!mods && moduleName.convert(name) === INVALID)
    throw new InvalidArgumentsError(`'name' must be ${moduleName.expects}`);
  const names = mods ?? [name];
  const due: string[] = [];
  for (const module of names) if (!(await goal.isMet(module))) due.push(module);
  const saying = (which: string[], rest: string) =>
    `Kernel ${counted(which)} ${which.length > 1 ? "are" : "is"} ${rest}`;
  if (due.length === 0)
    return unchanged(saying(names, `already ${goal.done === "loaded" ? "present" : "removed"}`));
  if (context.test) return { result: null, comment: saying(due, `set to be ${goal.done}`) };
  const changes = dict();
  const met: string[] = [];
  const failures: string[] = [];
  for (const module of due) {
    const { result, comment } = await attempt(async () => {
      for (const affected of await goal.meet(module)) changes.set(affected, goal.done);
      return unchanged("");
    });
    if (result) met.push(module);
    else failures.push(`Failed to ${goal.verb} kernel module ${module}: ${comment}`);
  }
  const successes =
    met.length > 0 ? [`${goal.done === "loaded" ? "Loaded" : "Removed"} kernel ${counted(met)}`] : [];
  return { result: failures.length === 0, changes, comment: [...successes, ...failures].join("\n") };
}

const isListed = async (name: string) => (await persistedNames()).includes(canonical(name));

const present = defineState({
  doc: "Loads kernel modules and, with persist, lists them for loading at boot.",
  params,
  strict: true,
  apply: (named, context) =>
    converge(
      named,
      {
        verb: "load",
        done: "loaded",
        isMet: async (name) => (await isInKernel(name, context)) && (!named.persist || isListed(name)),
        meet: (name) => loadModule(name, named.persist, context),
      },
      context,
    ),
});

const absent = defineState({
  doc: "Unloads kernel modules and, with persist, takes them off the list for boot.",
  params: { ...params, comment: withDefault(flag, true) },
  strict: true,
  apply: (named, context) =>
    converge(
      named,
      {
        verb: "remove",
        done: "removed",
        isMet: async (name) =>
          !(await loadedNames(context)).includes(canonical(name)) &&
          !(named.persist && (await isListed(name))),
        meet: (name) => removeModule(name, named, context),
      },
      context,
    ),
});

export const states: StateModule = { present, absent };
