import * as v from "valibot";
import {
  ExecutionError,
  flag,
  integer,
  listOf,
  NotThereError,
  optional,
  type StateModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed } from "../../execution/state-outcome.ts";
import * as d from "../../host/docker/index.ts";
import { offByDefault } from "../../host/programs/index.ts";
import { dict } from "../../python/index.ts";
import { defineApplicationState, definePlannedState } from "../common/planned-state.ts";
import { creationParams, makeContainer, running } from "./running.ts";

const run = defineApplicationState({
  doc: "Runs a Docker container to its end, at each run, and reports its output and exit code.",
  params: { ...creationParams, bg: offByDefault, failhard: withDefault(flag, true), replace: offByDefault },
  ...d.containerRules,
  lacks: { ...d.containerRules.lacks, watch_action: null, start: null, shutdown_timeout: null, follow: null },
  async apply(named, context) {
    const { name, image, bg } = named;
    const docker = await d.Docker.open(context);
    const old = await d.findContainer(docker, name);
    if (old && !named.replace)
      throw new ExecutionError(`Container '${name}' exists. Set replace: True to replace it.`);
    if (old?.State.Running && !named.force)
      throw new ExecutionError(`Container '${name}' is running. Set force: True to replace it.`);
    if (context.test)
      return changed(
        context,
        `Container would be run${bg ? " in the background" : ""}`,
        dict({ Name: name }),
      );
    if (!(await d.findImage(docker, image))) await d.pullImage(docker, image);
    if (old) await d.removeContainer(docker, old);
    // The daemon would remove it before its output is read.
    const container = await makeContainer(
      docker,
      { ...named, auto_remove: bg ? named.auto_remove : false },
      name,
    );
    const changes = dict({ Id: container.Id, Name: name, Replaces: old && [old.Id] });
    try {
      await d.startContainer(docker, container);
      if (bg) return changed(context, "Container was run in the background", changes);
      const { StatusCode } = await docker.ask(
        "POST",
        d.route`/containers/${container.Id}/wait`,
        v.object({ StatusCode: v.number() }),
      );
      changes.set("Logs", await d.logsOf(docker, container)).set("ExitCode", StatusCode);
      const comment = `Container ran and exited with a return code of ${StatusCode}`;
      return { result: StatusCode === 0 || !named.failhard, comment, changes };
    } finally {
      if (named.auto_remove && !bg) await d.removeContainer(docker, container, { volumes: true });
    }
  },
});

const stopped = definePlannedState({
  doc: "Makes sure that Docker containers aren't running.",
  strict: false,
  params: {
    name: text,
    containers: optional(listOf(d.objectName)),
    shutdown_timeout: optional(integer),
    unpause: offByDefault,
    error_on_absent: withDefault(flag, true),
  },
  async plan({ name, containers = [name], shutdown_timeout, unpause, error_on_absent }, context) {
    const docker = await d.Docker.open(context);
    const active = new Map<string, d.Container>();
    for (const each of containers) {
      const found = await d.findContainer(docker, each);
      if (!found && error_on_absent)
        throw new NotThereError(`The following container(s) are absent: ${each}`);
      if (found?.State.Paused && !unpause)
        throw new ExecutionError(`Container '${each}' is paused. Set unpause: True to stop it.`);
      if (found?.State.Running) active.set(each, found);
    }
    if (active.size === 0) return `No container is running of: ${containers.join(", ")}`;
    const names = [...active.keys()].join(", ");
    const change = (found: d.Container) =>
      dict({ result: true, state: dict({ old: d.stateOf(found), new: "stopped" }) });
    return {
      due: `The following container(s) will be stopped: ${names}`,
      done: `The following container(s) were stopped: ${names}`,
      changes: new Map([...active].map(([each, found]) => [each, change(found)])),
      // The daemon answers once it has stopped, and one with `auto_remove` is then gone.
      unconfirmable: true,
      async run() {
        for (const found of active.values()) await d.stopContainer(docker, found, shutdown_timeout);
      },
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a Docker container doesn't exist. A running one is removed only with force=True.",
  params: { name: d.objectName, force: offByDefault },
  async plan({ name, force }, context) {
    const docker = await d.Docker.open(context);
    const found = await d.findContainer(docker, name);
    if (!found) return `Container '${name}' does not exist`;
    if (found.State.Running && !force)
      throw new ExecutionError("Container is running, set force to True to forcibly remove it");
    return {
      due: `Container '${name}' will be removed`,
      done: `Removed container '${name}'`,
      changes: dict({ removed: [found.Id] }),
      run: () => d.removeContainer(docker, found),
    };
  },
});

export const states: StateModule = { running, run, stopped, absent };
