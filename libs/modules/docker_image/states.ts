import { resolve } from "node:path";
import {
  type ArgumentsOf,
  ExecutionError,
  listOf,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import * as d from "../../host/docker/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { longOptions, offByDefault, optionalText } from "../../host/programs/index.ts";
import { fetchSource, parseLocation } from "../../host/sources/index.ts";
import { dict } from "../../python/index.ts";
import { translationParams } from "../common/docker.ts";
import { defineApplicationState, definePlannedState } from "../common/planned-state.ts";

const params = {
  name: d.imageName,
  tag: optional(d.objectName),
  build: optional(absolutePath),
  dockerfile: optionalText,
  load: optionalText,
  force: offByDefault,
  client_timeout: translationParams.client_timeout,
};

type Arguments = ArgumentsOf<typeof params>;

async function obtain(
  docker: d.Docker,
  image: string,
  { build, dockerfile, load }: Arguments,
  context: StateContext,
) {
  if (build) {
    const file = dockerfile && resolve(build, dockerfile);
    await docker.command(["build", ...longOptions({ quiet: true, tag: image, file }), build]);
  } else if (load) {
    const input = await fetchSource(load, { saltenv: context.saltenv }, context);
    if (!input)
      throw new ExecutionError(
        `The image file ${parseLocation(load, context.saltenv).shown} does not exist.`,
      );
    const output = await docker.command(["load", `--input=${input}`]);
    const loaded = Array.from(output.matchAll(/^Loaded image(?: ID)?: (\S+)/gm), ([, each = ""]) => each);
    if (loaded.length === 1 && loaded[0] !== image) await docker.command(["tag", ...loaded, image]);
  } else return d.pullImage(docker, image);
  return d.imageIdOf(docker, image);
}

async function apply(named: Arguments, context: StateContext): Promise<StateResult> {
  const { name, tag, build, load } = named;
  if (build && load) throw new ExecutionError("Only one of 'build' and 'load' is permitted.");
  const image = tag ? `${name}:${tag}` : name;
  const docker = await d.Docker.open(context);
  const old = await d.findImage(docker, image);
  if (old && !named.force) return unchanged(`Image ${image} already present`);
  const deed = build ? "built" : load ? "loaded" : "pulled";
  if (context.test) return changed(context, `Image ${image} will be ${deed}`, dict({ Image: image }));
  const Id = await obtain(docker, image, named, context);
  if (Id === old?.Id) return unchanged(`Image '${image}' was ${deed}, but there were no changes`);
  return changed(context, `Image '${image}' was ${deed}`, dict({ Image: image, Id }));
}

const present = defineApplicationState({
  doc: "Makes sure that Docker has an image, by pulling, building or loading it.",
  params,
  strict: false,
  lacks: { sls: null, kwargs: null, insecure_registry: false },
  apply,
  react: (named, context) => apply({ ...named, force: true }, context),
});

const absent = definePlannedState({
  doc: "Makes sure that Docker doesn't have these images.",
  params: { name: text, images: optional(listOf(d.imageName)), force: offByDefault },
  async plan({ name, images, force }, context) {
    if (!images && d.imageName.convert(name) !== name)
      throw new ExecutionError(`'name' must be ${d.imageName.expects}.`);
    const docker = await d.Docker.open(context);
    const found: string[] = [];
    for (const image of images ?? [name]) if (await d.findImage(docker, image)) found.push(image);
    if (found.length === 0) return `No image is present of: ${(images ?? [name]).join(", ")}`;
    return {
      due: `The following images will be removed: ${found.join(", ")}`,
      done: `The following images were removed: ${found.join(", ")}`,
      changes: dict({ Tags: found }),
      async run() {
        for (const image of found) await d.removeImage(docker, image, force);
      },
    };
  },
});

export const states: StateModule = { present, absent };
