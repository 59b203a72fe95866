import * as v from "valibot";
import { ExecutionError } from "../../execution/index.ts";
import { type Docker, route } from "./engine.ts";

const imageSchema = v.looseObject({ Id: v.string() });

export function findImage(docker: Docker, name: string) {
  // Its slashes and colons are part of the path, and `imageName` admits nothing else that has a meaning there.
  return docker.find(`/images/${name}/json`, imageSchema);
}

/** The id of an image that a command should have left. */
export async function imageIdOf(docker: Docker, name: string): Promise<string> {
  const image = await findImage(docker, name);
  if (!image) throw new ExecutionError(`Docker reported success, but has no image ${name}.`);
  return image.Id;
}

export async function pullImage(docker: Docker, name: string): Promise<string> {
  await docker.command(["pull", "--quiet", name]);
  return imageIdOf(docker, name);
}

/** Gives Docker's record of each tag and layer that went. */
export function removeImage(docker: Docker, name: string, force: boolean) {
  const record = v.object({ Untagged: v.optional(v.string()), Deleted: v.optional(v.string()) });
  return docker.ask("DELETE", `/images/${name}${route`?force=${force}`}`, v.array(record));
}
