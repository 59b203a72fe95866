import {
  type ArgumentsOf,
  flag,
  integer,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { attempt, changed, unchanged } from "../../execution/state-outcome.ts";
import * as d from "../../host/docker/index.ts";
import { offByDefault } from "../../host/programs/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { translationParams } from "../common/docker.ts";
import { defineApplicationState } from "../common/planned-state.ts";

export const creationParams = {
  name: d.objectName,
  image: d.imageName,
  force: offByDefault,
  networks: optional(d.networksParam),
  ...translationParams,
  ...d.containerParams,
};

const params = {
  ...creationParams,
  watch_action: withDefault(text, "force"),
  start: withDefault(flag, true),
  shutdown_timeout: optional(integer),
};

type Arguments = ArgumentsOf<typeof params>;

/** Makes a container on its networks, or none at all. */
export async function makeContainer(
  docker: d.Docker,
  named: ArgumentsOf<typeof creationParams>,
  name?: string,
) {
  const made = await d.createContainer(docker, d.creationBody(named.image, named), name);
  try {
    if (named.networks) await d.alignNetworks(docker, made, named.networks);
    return made;
  } catch (error) {
    await d.removeContainer(docker, made, { volumes: true });
    throw error;
  }
}

/** Only the daemon knows its own defaults and the image's, so it makes a model to compare with, which never starts. */
async function differences(docker: d.Docker, named: Arguments, current: d.Container): Promise<Dict> {
  const body = d.creationBody(named.image, named);
  const model = await d.createContainer(docker, body);
  await d.removeContainer(docker, model, { volumes: true });
  return d.compareContainers(current, model, body);
}

/** The old container goes only once its successor exists. */
async function replace(docker: d.Docker, named: Arguments, current: d.Container | undefined, changes: Dict) {
  const made = await makeContainer(docker, named, current ? undefined : named.name);
  if (current) {
    await d.removeContainer(docker, current, { timeout: named.shutdown_timeout }).catch(async (error) => {
      await d.removeContainer(docker, made, { volumes: true });
      throw error;
    });
    await docker.send("POST", d.route`/containers/${made.Id}/rename?name=${named.name}`);
  }
  changes.set("container_id", dict({ removed: current && [current.Id], added: made.Id }));
  return made;
}

async function converge(named: Arguments, context: StateContext, changes: Dict): Promise<StateResult> {
  const { name, image, force, networks } = named;
  const docker = await d.Docker.open(context);
  const current = await d.findContainer(docker, name);
  const imageId =
    (await d.findImage(docker, image))?.Id ?? (context.test ? image : await d.pullImage(docker, image));
  const isOutdated = current?.Image !== imageId;
  if (isOutdated && (current || context.test))
    changes.set("image", dict({ old: current?.Image ?? null, new: imageId }));
  if (force && context.test) changes.set("forced_update", true);
  const drift = current && !force && !isOutdated ? await differences(docker, named, current) : dict();
  const needsNew = !current || force || isOutdated || drift.size > 0;
  const moves = !needsNew && networks ? d.networkChanges(current, networks) : dict();
  if (moves.size > 0) drift.set("Networks", moves);
  if (drift.size > 0) changes.set("container", drift);

  const before = current ? d.stateOf(current) : null;
  // As in Salt, `start: False` still starts a container once, when it is first made.
  const starts = !current || (named.start && (needsNew || before !== "running"));
  const deeds = [
    needsNew && (current ? "replaced" : "created"),
    moves.size > 0 && "reconnected",
    starts && "started",
  ];
  const summary = deeds.filter(Boolean).join(" and ");
  if (!summary) return unchanged(`Container '${name}' is already configured as specified`);
  if (context.test) {
    if (starts && before !== "running") changes.set("state", dict({ old: before, new: "running" }));
    return changed(context, `Container '${name}' would be ${summary}`, changes);
  }

  const container = needsNew ? await replace(docker, named, current, changes) : current;
  if (networks && moves.size > 0) await d.alignNetworks(docker, container, networks);
  if (starts) await d.startContainer(docker, container);
  const found = await d.findContainer(docker, name);
  const after = found ? d.stateOf(found) : null;
  if (after !== before) changes.set("state", dict({ old: before, new: after }));
  if (named.start && after !== "running")
    return { result: false, comment: `Container '${name}' was ${summary}, but is not running` };
  return changed(context, `Container '${name}' was ${summary}`, changes);
}

async function apply(named: Arguments, context: StateContext): Promise<StateResult> {
  const changes: Dict = new Map();
  if (context.test) return converge(named, context, changes);
  const outcome = await attempt(() => converge(named, context, changes));
  // A container that was replaced, and then failed to start, is a change all the same.
  return changes.has("container_id") ? { ...outcome, changes } : outcome;
}

export const running = defineApplicationState({
  doc: "Makes sure that a Docker container runs with the given image and settings, and replaces one that differs.",
  params,
  ...d.containerRules,
  apply,
  async react(named, context) {
    const { name, watch_action: signal } = named;
    if (signal === "force") return apply({ ...named, force: true }, context);
    if (!context.test)
      await (await d.Docker.open(context)).send("POST", d.route`/containers/${name}/kill?signal=${signal}`);
    return changed(
      context,
      `Signal ${signal} ${context.test ? "would be" : "was"} sent to container '${name}'`,
      dict({ signal }),
    );
  },
});
