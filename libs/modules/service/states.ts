import { setTimeout as delay } from "node:timers/promises";
import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  flag,
  number,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type JobVerb, Systemctl, unitName } from "../../host/systemd/index.ts";
import { type Dict, dict } from "../../python/index.ts";

const off = withDefault(flag, false);
const activityParams = {
  name: unitName,
  enable: optional(flag),
  // systemd knows its units' processes, so there is nothing to search for.
  sig: optional(text),
  init_delay: optional(number),
  no_block: off,
};
const runningParams = {
  ...activityParams,
  unmask: off,
  unmask_runtime: off,
  reload: off,
  force: off,
  // A restart by systemd is always a full one.
  full_restart: off,
};
type Activity = ArgumentsOf<typeof activityParams> & Partial<ArgumentsOf<typeof runningParams>>;

/** systemctl counts these as enabled, and `disable` can't change them. */
const FIXED_STATES = ["static", "indirect", "generated", "transient", "alias"];
const OFFLINE: StateResult = { result: true, comment: "Running in OFFLINE mode. Nothing to do" };

function changed(name: string, value: boolean): Dict {
  return new Map([[name, value]]);
}

function unavailable(
  name: string,
  context: StateContext,
  goal: "started" | "stopped" | "enabled",
): StateResult {
  if (!context.test)
    return { result: goal === "stopped", comment: `The named service ${name} is not available` };
  const comment = `Service ${name} not present; if created in this state run, it would have been ${goal}`;
  return { result: null, comment };
}

/** Gives `undefined` when the unit is as wanted already. `situation` completes "and is …". */
async function setEnabled(
  name: string,
  wanted: boolean,
  situation: string,
  context: StateContext,
): Promise<StateResult | undefined> {
  const systemctl = new Systemctl(context);
  const { enabled, state } = await systemctl.enablement(name);
  const isDone = wanted
    ? enabled && state !== "enabled-runtime"
    : (!enabled && state !== "partial") || FIXED_STATES.includes(state);
  if (isDone) return undefined;
  const verb = wanted ? "enable" : "disable";
  if (context.test) return { result: null, comment: `Service ${name} set to be ${verb}d` };
  try {
    await systemctl.changeUnitFile(verb, name, !wanted && state === "enabled-runtime");
  } catch (error) {
    if (!(error instanceof ExecutionError)) throw error;
    const goal = wanted ? "start" : "not start";
    return {
      result: false,
      comment: `Failed when setting service ${name} to ${goal} at boot: ${error.message}`,
    };
  }
  const comment = `Service ${name} has been ${verb}d, and is ${situation}`;
  return { result: true, comment, changes: changed(name, true) };
}

/** Runs the job, and tells whether the unit then is as the job should leave it. */
async function runJob(verb: JobVerb, named: Activity, context: StateContext): Promise<boolean> {
  const systemctl = new Systemctl(context);
  await systemctl.control(verb, named.name, named.no_block);
  if (named.init_delay) await delay(named.init_delay * 1000, undefined, { signal: context.signal });
  return (
    named.no_block || (verb === "stop" ? systemctl.isStopped(named.name) : systemctl.isActive(named.name))
  );
}

async function setActive(wanted: boolean, named: Activity, context: StateContext): Promise<StateResult> {
  const { name, enable, unmask = false, unmask_runtime = false } = named;
  const systemctl = new Systemctl(context);
  const settleBoot = async (situation: string) =>
    enable === undefined ? undefined : setEnabled(name, enable, situation, context);
  if (await systemctl.isOffline()) return (await settleBoot("not started, as systemd is offline")) ?? OFFLINE;
  if (!(await systemctl.isAvailable(name))) return unavailable(name, context, wanted ? "started" : "stopped");
  if (!context.test) await systemctl.liftMasks(name, { unmask, unmask_runtime });
  if (await (wanted ? systemctl.isActive(name) : systemctl.isStopped(name))) {
    const boot = await settleBoot("in the desired state");
    if (!boot)
      return { result: true, comment: `The service ${name} is already ${wanted ? "running" : "dead"}` };
    if (!wanted || !boot.changes || context.watchedChanges.length === 0) return boot;
    // The runner takes any change for the reaction, but enabling a unit doesn't restart it.
    const reaction = await restart(named, context);
    return { ...reaction, comment: `${boot.comment}\n${reaction.comment}` };
  }
  if (context.test)
    return { result: null, comment: `Service ${name} is set to ${wanted ? "start" : "be killed"}` };
  if (!(await runJob(wanted ? "start" : "stop", named, context))) {
    return { result: false, comment: `Service ${name} failed to ${wanted ? "start" : "die"}` };
  }
  const situation = wanted ? "running" : "dead";
  const plain = wanted ? `Started service ${name}` : `Service ${name} was killed`;
  const settled = `Service ${name} is already ${enable ? "enabled" : "disabled"}, and is ${situation}`;
  const boot = await settleBoot(situation);
  const comment = boot?.comment ?? (enable === undefined ? plain : settled);
  const waited = wanted && named.init_delay ? `\nDelayed return for ${named.init_delay} seconds` : "";
  return {
    result: boot?.result ?? true,
    comment: comment + waited,
    changes: boot?.changes ?? changed(name, wanted),
  };
}

const REACTIONS: Record<JobVerb, { doing: string; done: string }> = {
  start: { doing: "start", done: "started" },
  stop: { doing: "stop", done: "stopped" },
  restart: { doing: "restart", done: "restarted" },
  reload: { doing: "reload", done: "reloaded" },
  "force-reload": { doing: "forcefully reload", done: "forcefully reloaded" },
};

async function reactWith(verb: JobVerb, named: Activity, context: StateContext): Promise<StateResult> {
  const { doing, done } = REACTIONS[verb];
  if (context.test) return { result: null, comment: `Service is set to be ${done}` };
  const result = await runJob(verb, named, context);
  const comment = result ? `Service ${done}` : `Failed to ${doing} the service`;
  return { result, comment, changes: changed(named.name, result) };
}

async function restart(named: Activity, context: StateContext): Promise<StateResult> {
  const systemctl = new Systemctl(context);
  if (await systemctl.isOffline()) return OFFLINE;
  if (!(await systemctl.isActive(named.name))) return reactWith("start", named, context);
  if (!named.reload) return reactWith("restart", named, context);
  return reactWith(named.force ? "force-reload" : "reload", named, context);
}

function atBoot(wanted: boolean) {
  return defineState({
    doc: `Makes sure that a unit ${wanted ? "starts" : "doesn't start"} at boot. It doesn't start or stop it now.`,
    lacks: { no_block: false, unmask: false, unmask_runtime: false, root: null },
    params: { name: unitName },
    async apply({ name }, context) {
      if (!(await new Systemctl(context).isAvailable(name))) {
        return wanted
          ? unavailable(name, context, "enabled")
          : unavailable(name, { ...context, test: false }, "stopped");
      }
      const situation = "in the desired state";
      const comment = `Service ${name} is already ${wanted ? "enabled" : "disabled"}, and is ${situation}`;
      return (await setEnabled(name, wanted, situation, context)) ?? { result: true, comment };
    },
  });
}

function masking(wanted: boolean) {
  return defineState({
    doc: `${wanted ? "Masks a unit, so that nothing can start it" : "Lifts a unit's mask"}. runtime=True means a mask that ends at the next boot.`,
    strict: true,
    params: { name: unitName, runtime: off },
    async apply({ name, runtime }, context) {
      const systemctl = new Systemctl(context);
      const verb = wanted ? "mask" : "unmask";
      const scope = runtime ? "runtime " : "";
      const goal = `${scope}${verb}ed`;
      if ((await systemctl.isMasked(name, runtime)) === wanted) {
        return { result: true, comment: `Service ${name} ${wanted ? "is" : "was"} already ${goal}` };
      }
      const changes = dict({ [`${scope}masked`]: dict({ old: !wanted, new: wanted }) });
      if (context.test) return { result: null, comment: `Service ${name} would be ${goal}`, changes };
      await systemctl.changeUnitFile(verb, name, runtime);
      if ((await systemctl.isMasked(name, runtime)) !== wanted) {
        return { result: false, comment: `Failed to ${verb} service ${name}` };
      }
      return { result: true, comment: `Service ${name} was ${goal}`, changes };
    },
  });
}

export const states: StateModule = {
  running: defineState({
    doc: "Keeps a unit running. A watched change restarts it, or reloads it with reload=True.",
    lacks: { enabled: null, root: null },
    params: runningParams,
    apply: (named, context) => setActive(true, named, context),
    react: restart,
  }),
  dead: defineState({
    doc: "Keeps a unit stopped.",
    lacks: { enabled: null, root: null, unmask: false, unmask_runtime: false },
    params: activityParams,
    apply: (named, context) => setActive(false, named, context),
    async react(named, context) {
      const systemctl = new Systemctl(context);
      if (await systemctl.isOffline()) return OFFLINE;
      if (!(await systemctl.isStopped(named.name))) return reactWith("stop", named, context);
      return { result: true, comment: "Service is already stopped" };
    },
  }),
  enabled: atBoot(true),
  disabled: atBoot(false),
  masked: masking(true),
  unmasked: masking(false),
};
